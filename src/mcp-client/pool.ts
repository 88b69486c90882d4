import { Connection, type ConnectionOptions } from "./connection.js";
import type { ServerAddress } from "./resolve-server.js";

/** One connection for each server address, shared by all skills and threads. */
export class ServerPool {
  readonly #entries = new Map<string, { connection: Connection; owners: Set<string> }>();

  /** Starts nothing. */
  acquire(owner: string, address: ServerAddress, options: ConnectionOptions): Connection {
    const key = JSON.stringify(address);
    const entry = this.#entries.get(key) ?? { connection: new Connection(address, options), owners: new Set<string>() };
    entry.connection.options = options;
    entry.owners.add(owner);
    this.#entries.set(key, entry);
    return entry.connection;
  }

  /** Ends the servers that only this owner used. */
  release(owner: string): void {
    for (const [key, { connection, owners }] of this.#entries) {
      // Released earlier, and its last calls have ended. Each rotated credential would otherwise leave one behind.
      if (owners.size === 0 && connection.isAtRest) this.#entries.delete(key);
      if (owners.delete(owner) && owners.size === 0) connection.rest();
    }
  }

  async close(): Promise<void> {
    const entries = [...this.#entries.values()];
    this.#entries.clear();
    await Promise.all(entries.map(({ connection }) => connection.close()));
  }
}
