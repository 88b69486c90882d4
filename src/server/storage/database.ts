// server/storage/ keeps threads, checkpoints, assistants, files and events in PostgreSQL. This file is the connection
// pool that they share, and migrations.ts has the tables.

import pRetry from "p-retry";
import pg from "pg";
import { log } from "../../http/log.js";
import { causesOf, messageOf } from "../../util/errors.js";

export type Query = <Row = Record<string, unknown>>(text: string, values?: unknown[]) => Promise<Row[]>;

const MAX_CONNECTIONS = 10;
const MAX_OUTAGE_MILLISECONDS = 60_000;
// These codes mean a lost connection, a server that is stopping or starting, a deadlock, or a transaction ended for
// idling.
const transientCode = /^(08|57P0|53300|40P01|25P03|ECONN|EPIPE|ETIMEDOUT|EAI_AGAIN)/;

/** Retries `work` while the database restarts. The work must be safe to repeat. */
export function throughOutage<T>(work: () => Promise<T>): Promise<T> {
  const isTransient = (error: Error & { code?: string }): boolean =>
    transientCode.test(error.code ?? "") ||
    /Connection terminated|not queryable|connection timeout|trying to connect/i.test(error.message);
  return pRetry(work, {
    retries: Number.POSITIVE_INFINITY,
    minTimeout: 100,
    maxTimeout: 1000,
    maxRetryTime: MAX_OUTAGE_MILLISECONDS,
    shouldRetry: ({ error }) => causesOf(error).some(isTransient),
  });
}

export function openPool(connectionString: string): pg.Pool {
  const pool = new pg.Pool({
    connectionString,
    max: MAX_CONNECTIONS,
    keepAlive: true,
    connectionTimeoutMillis: 10_000,
    // A replica that freezes or drops off the network inside a transaction would otherwise keep its locks.
    idle_in_transaction_session_timeout: 8000,
  });
  // A connection that breaks while in use also fails its query, which is where that is handled.
  pool.on("connect", (client) => client.on("error", () => {}));
  return pool.on("error", (error) => log("warn", "database connection lost", { error: messageOf(error) }));
}

export class Database {
  readonly pool: pg.Pool;

  constructor(url: string) {
    this.pool = openPool(url);
  }

  readonly query: Query = (text, values) => throughOutage(async () => (await this.pool.query(text, values)).rows);

  transaction<T>(work: (query: Query) => Promise<T>): Promise<T> {
    return throughOutage(async () => {
      const client = await this.pool.connect();
      try {
        await client.query("BEGIN");
        const result = await work(async (text, values) => (await client.query(text, values)).rows);
        await client.query("COMMIT");
        client.release();
        return result;
      } catch (error) {
        const [rollback] = await Promise.allSettled([client.query("ROLLBACK")]);
        client.release(rollback.status === "rejected");
        throw error;
      }
    });
  }
}
