import { type MessageContent, ToolMessage } from "@langchain/core/messages";
import type { DynamicStructuredTool, ToolRunnableConfig } from "@langchain/core/tools";
import { loadMcpTools, ToolException } from "@langchain/mcp-adapters";
import {
  Client,
  type ContentBlock,
  type ListToolsResult,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/client";
import { isRecord } from "../util/json.js";
import type { Block, CallResult, Requester } from "./call.js";
import { type ListedTool, listTools } from "./list-tools.js";
import { repeatsData } from "./repeats-data.js";
import { readLinks } from "./resource-links.js";

/** Our signals end a request. This only keeps the SDK's default of 60 s from coming first. */
export const NO_TIMEOUT = 2 ** 31 - 1;

/** What the adapter keeps beside the content: the data, and the original of each block that it could not convert whole. */
type Artifact = { type: string; data: unknown };

/**
 * An MCP client whose tools are built and called by @langchain/mcp-adapters, which also converts their results.
 * The package's own `MCPAdapter` does not connect for us, because it takes no transport. With the SDK's transports, a
 * server's child processes outlive it, a broken reply goes unnoticed, and connecting cannot be cancelled.
 */
export class ToolClient extends Client {
  #listed: ListedTool[] = [];
  #tools: DynamicStructuredTool[] = [];
  /** The adapter tells which call made progress only by the identity of its arguments. */
  readonly #requesters = new WeakMap<object, Requester>();

  /** Asks the server for its tools, and has the adapter build them. */
  async loadTools(signal: AbortSignal): Promise<ListedTool[]> {
    this.#listed = await listTools(this, { signal, timeout: NO_TIMEOUT });
    // With `elicitation` off, a server's questions reach our own handler, in every version of the protocol.
    this.#tools = await loadMcpTools("server", this, {
      outputHandling: "content",
      elicitation: false,
      onProgress: (progress, call) => this.#requesters.get((call as { args: object }).args)?.onProgress(progress),
    });
    return this.#listed;
  }

  /** The adapter reads the list here. The SDK's version would refuse the whole list for one malformed tool. */
  override async listTools(): Promise<ListToolsResult> {
    const tools = this.#listed.map(({ name, parameters }) => ({
      name,
      inputSchema: { ...onlyHeaderFields(parameters), type: "object" as const },
    }));
    return { tools };
  }

  async runTool(name: string, given: Record<string, unknown>, requester: Requester): Promise<CallResult> {
    const { signal } = requester;
    const args = { ...given };
    this.#requesters.set(args, requester);
    const tool = this.#tools.find((tool) => tool.name === name);
    if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `it no longer has the tool "${name}"`);
    // Given a `toolCall`, the adapter returns a tool's own error as a message, so only other failures throw.
    const config: ToolRunnableConfig = { signal, timeout: NO_TIMEOUT, toolCall: { id: "call", name, args } };
    try {
      // `invoke` would pass the result to tracers and streams before it has been redacted.
      const [content, artifacts]: [MessageContent | ToolMessage, Artifact[]] = await tool.func(args, undefined, config);
      return ToolMessage.isInstance(content)
        ? { ...(await this.#read(content.content, content.artifact, signal)), isError: true }
        : { ...(await this.#read(content, artifacts, signal)), isError: false };
    } catch (error) {
      throw error instanceof ToolException ? (error.cause ?? error) : error;
    }
  }

  async #read(
    content: MessageContent,
    artifacts: Artifact[],
    signal: AbortSignal,
  ): Promise<Omit<CallResult, "isError">> {
    const blocks: Block[] = typeof content === "string" ? [{ type: "text", text: content }] : content;
    const originals = artifacts.flatMap(({ type, data }) => (type === "mcp_content" ? [data as ContentBlock] : []));
    const forUser = originals.filter(isForUserOnly).flatMap(textOf);
    const links = originals.filter((block) => block.type === "resource_link").filter((link) => !isForUserOnly(link));
    const data = artifacts.find(({ type }) => type === "mcp_structured_content")?.data;
    const kept = blocks.filter((block) => !("url" in block) && !forUser.includes(block.text as string));
    const texts = kept.flatMap((block) => (block.type === "text" ? [String(block.text)] : []));
    return {
      content: [...kept, ...(await readLinks(this, links, signal))],
      forUser,
      structuredContent: data === undefined || repeatsData(texts, data) ? undefined : data,
    };
  }
}

function isForUserOnly({ annotations }: ContentBlock): boolean {
  return annotations?.audience?.includes("user") === true && !annotations.audience.includes("assistant");
}

function textOf(block: ContentBlock): string[] {
  if (block.type === "text") return [block.text];
  if (block.type === "resource_link") return [block.uri];
  return block.type === "resource" && "text" in block.resource ? [block.resource.text] : [];
}

/**
 * Reduces a schema to the fields that the protocol copies into HTTP headers. Arguments have been checked by now, and
 * the adapter's own check would fail every call of a tool whose schema has a flaw, such as a pattern meant for Python.
 */
function onlyHeaderFields(schema: unknown): object {
  if (!isRecord(schema)) return {};
  const { type, properties, "x-mcp-header": header } = schema;
  if (header) return { type, "x-mcp-header": header };
  const fields = Object.entries(isRecord(properties) ? properties : {});
  return { properties: Object.fromEntries(fields.map(([name, field]) => [name, onlyHeaderFields(field)])) };
}
