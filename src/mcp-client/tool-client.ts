import { type MessageContent, ToolMessage } from "@langchain/core/messages";
import type { DynamicStructuredTool, ToolRunnableConfig } from "@langchain/core/tools";
import { loadMcpTools, ToolException } from "@langchain/mcp-adapters";
import { Client, type ListToolsResult, ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/client";
import { isRecord } from "../util/json.js";
import type { CallResult } from "./call.js";
import { type ListedTool, listTools } from "./list-tools.js";

/** Our signals end a request. This only keeps the SDK's default of 60 s from coming first. */
export const NO_TIMEOUT = 2 ** 31 - 1;

/**
 * An MCP client whose tools are built and called by @langchain/mcp-adapters, which also converts their results.
 * The package's own `MCPAdapter` does not connect for us, because it takes no transport. With the SDK's transports, a
 * server's child processes outlive it, a broken reply goes unnoticed, and connecting cannot be cancelled.
 */
export class ToolClient extends Client {
  #listed: ListedTool[] = [];
  #tools: DynamicStructuredTool[] = [];

  /** Asks the server for its tools, and has the adapter build them. */
  async loadTools(signal: AbortSignal): Promise<ListedTool[]> {
    this.#listed = await listTools(this, { signal, timeout: NO_TIMEOUT });
    // With `elicitation` off, a server's questions reach our own handler, in every version of the protocol.
    this.#tools = await loadMcpTools("server", this, { outputHandling: "content", elicitation: false });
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

  async runTool(name: string, args: Record<string, unknown>, signal: AbortSignal): Promise<CallResult> {
    const tool = this.#tools.find((tool) => tool.name === name);
    if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `it no longer has the tool "${name}"`);
    // Given a `toolCall`, the adapter returns a tool's own error as a message, so only other failures throw.
    const config: ToolRunnableConfig = { signal, timeout: NO_TIMEOUT, toolCall: { id: "call", name, args } };
    try {
      // `invoke` would pass the result to tracers and streams before it has been redacted.
      const [content, artifacts]: [MessageContent | ToolMessage, { type: string; data: unknown }[]] = await tool.func(
        args,
        undefined,
        config,
      );
      if (ToolMessage.isInstance(content)) return { content: content.content, isError: true };
      const structuredContent = artifacts.find(({ type }) => type === "mcp_structured_content")?.data;
      return { content, structuredContent, isError: false };
    } catch (error) {
      throw error instanceof ToolException ? (error.cause ?? error) : error;
    }
  }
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
