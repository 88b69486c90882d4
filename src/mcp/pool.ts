import type { DynamicStructuredTool } from "@langchain/core/tools";
import type { Client, ElicitRequestParams, ElicitResult } from "@modelcontextprotocol/client";
import { checkableSchema, type JsonSchema } from "../json-schema.js";
import type { ServerAddress } from "./resolve-server.js";

export type Elicit = (request: ElicitRequestParams) => Promise<ElicitResult>;

export interface Caller {
  thread: string;
  signal: AbortSignal;
  elicit: Elicit;
}

export interface ServerTool {
  name: string;
  description: string;
  parameters: JsonSchema;
  readOnly: boolean;
  /** Gives what @langchain/mcp-adapters gives: content, or a failed ToolMessage; and artifacts. */
  call(args: Record<string, unknown>, caller: Caller): Promise<[content: unknown, artifacts: unknown[]]>;
}

interface Connection {
  client: Client;
  tools: ServerTool[];
}

// The caller's deadline aborts a call; this only keeps the client's own 60 s from coming first.
const clientTimeout = 2 ** 31 - 1;

/** One connection for each server address, opened on first use and shared by all threads. */
export class ServerPool {
  readonly #connections = new Map<string, Promise<Connection>>();
  #closing = new AbortController();

  async tools(name: string, address: ServerAddress, connectTimeoutSeconds: number): Promise<ServerTool[]> {
    const key = JSON.stringify(address);
    let connection = this.#connections.get(key);
    if (!connection) {
      const forget = (): void => void this.#connections.delete(key);
      connection = this.#open(name, address, connectTimeoutSeconds, forget);
      connection.catch(forget);
      this.#connections.set(key, connection);
    }
    return (await connection).tools;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#closing = new AbortController();
    await Promise.allSettled([...this.#connections.values()].map(async (open) => (await open).client.close()));
    this.#connections.clear();
  }

  async #open(name: string, address: ServerAddress, timeoutSeconds: number, onClose: () => void): Promise<Connection> {
    const { signal } = this.#closing;
    const [{ connect }, { loadMcpTools }] = await Promise.all([
      import("./connect.js"),
      import("@langchain/mcp-adapters"),
    ]);
    const callers = new Set<Caller>();
    // A request for input does not say which call it belongs to, and must never reach another thread.
    const elicit: Elicit = async (request) => {
      const [first, ...others] = callers;
      if (!first || others.some(({ thread }) => thread !== first.thread)) return { action: "cancel" };
      callers.delete(first);
      const answer = await first.elicit(request);
      callers.add(first);
      return answer;
    };
    const client = await connect(address, { timeoutSeconds, signal, elicit });
    client.onclose = onClose;
    try {
      const { tools: listed } = await client.listTools();
      const checkable = listed.map((tool) => ({ ...tool, inputSchema: checkableSchema(tool.inputSchema) }));
      const facade = {
        getProtocolEra: () => client.getProtocolEra(),
        listTools: async () => ({ tools: checkable }),
        callTool: client.callTool.bind(client),
      };
      const adapted = await loadMcpTools(name, facade as never, { outputHandling: "content", elicitation: false });
      const tools = listed.map(
        (tool, index): ServerTool => ({
          name: tool.name,
          description: tool.description ?? "",
          parameters: tool.inputSchema,
          readOnly: tool.annotations?.readOnlyHint === true,
          async call(args, caller) {
            callers.add(caller);
            const config = { signal: caller.signal, timeout: clientTimeout, toolCall: { id: "call" } };
            // `func`, as `invoke` would hand the unredacted result to tracers and streams.
            const running = (adapted[index] as DynamicStructuredTool).func(args, undefined, config) as Promise<
              [unknown, unknown[]]
            >;
            return running.finally(() => callers.delete(caller));
          },
        }),
      );
      return { client, tools };
    } catch (error) {
      await client.close();
      throw error;
    }
  }
}
