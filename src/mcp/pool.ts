import type { DynamicStructuredTool } from "@langchain/core/tools";
import type { Client } from "@modelcontextprotocol/client";
import type { ServerAddress } from "./resolve-server.js";

interface Connection {
  client: Client;
  tools: DynamicStructuredTool[];
}

/** One connection for each server address, opened on first use and shared by all threads. */
export class ServerPool {
  readonly #connections = new Map<string, Promise<Connection>>();

  constructor(private readonly connectTimeoutSeconds: number) {}

  async tools(name: string, address: ServerAddress): Promise<DynamicStructuredTool[]> {
    const key = JSON.stringify(address);
    let connection = this.#connections.get(key);
    if (!connection) {
      const forget = (): void => void this.#connections.delete(key);
      connection = this.#open(name, address, forget);
      connection.catch(forget);
      this.#connections.set(key, connection);
    }
    return (await connection).tools;
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#connections.values()].map(async (open) => (await open).client.close()));
    this.#connections.clear();
  }

  async #open(name: string, address: ServerAddress, onClose: () => void): Promise<Connection> {
    const [{ connect }, { loadMcpTools }] = await Promise.all([
      import("./connect.js"),
      import("@langchain/mcp-adapters"),
    ]);
    const client = await connect(address, this.connectTimeoutSeconds);
    client.onclose = onClose;
    try {
      return { client, tools: await loadMcpTools(name, client, { outputHandling: "content", elicitation: false }) };
    } catch (error) {
      await client.close();
      throw error;
    }
  }
}
