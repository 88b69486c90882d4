// This folder is the MCP client. `ServerPool` keeps a `Connection` for each server and user. A connection outlives its
// sessions: it reconnects, and ends an idle server. A `Session` joins a transport (stdio or HTTP) to a `ToolClient`,
// which calls tools through @langchain/mcp-adapters. `resolve-server.ts` turns an mcp.json entry into an address.

import type { Settings } from "../config/settings.js";
import { Capacity } from "./capacity.js";
import { Connection, type ConnectionOptions } from "./connection.js";
import type { ServerAddress } from "./resolve-server.js";

/** One connection for each server address and user, which that user's skills and threads share. */
export class ServerPool {
  readonly #entries = new Map<string, { connection: Connection; owners: Set<string> }>();
  readonly #local: Capacity;
  readonly #remote: Capacity;

  constructor({ maxLocalServers, maxRemoteSessions }: Settings) {
    this.#local = new Capacity(maxLocalServers, "maxLocalServers");
    this.#remote = new Capacity(maxRemoteSessions, "maxRemoteSessions");
  }

  /** The server does not start until the connection is first used. All who give no `user` get the same connection. */
  acquire(owner: string, address: ServerAddress, user: string | undefined, options: ConnectionOptions): Connection {
    const key = JSON.stringify([address, user]);
    const capacity = address.kind === "stdio" ? this.#local : this.#remote;
    const entry = this.#entries.get(key) ?? {
      connection: new Connection(address, options, capacity),
      owners: new Set<string>(),
    };
    entry.connection.options = options;
    entry.owners.add(owner);
    this.#entries.set(key, entry);
    return entry.connection;
  }

  /** Ends the servers that only this owner used. */
  release(owner: string): void {
    for (const [key, { connection, owners }] of this.#entries) {
      // Forget connections that were released earlier, or each rotated credential would leave one behind.
      if (owners.size === 0 && connection.isDisconnected) this.#entries.delete(key);
      if (owners.delete(owner) && owners.size === 0) connection.disconnect();
    }
  }

  async close(): Promise<void> {
    const entries = [...this.#entries.values()];
    this.#entries.clear();
    await Promise.all(entries.map(({ connection }) => connection.close()));
  }
}
