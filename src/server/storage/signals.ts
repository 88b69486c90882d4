import { EventEmitter } from "node:events";
import pg from "pg";
import { log } from "../../http/log.js";
import { messageOf } from "../../util/errors.js";
import type { Query } from "./database.js";

const channel = "skillgate";
/** A signal may be lost, so whoever waits for one checks again after this long. */
const POLL_MILLISECONDS = 1000;

/** Notifies every replica. PostgreSQL sends the notification when the transaction commits. */
export async function signal(query: Query, ...topics: string[]): Promise<void> {
  await query(`SELECT pg_notify('${channel}', topic) FROM unnest($1::text[]) AS topic`, [topics]);
}

/** Wakes waiters on every replica, through LISTEN. */
export class Signals extends EventEmitter {
  #client: pg.Client | undefined;
  #isClosed = false;

  constructor(private readonly url: string) {
    super();
    this.setMaxListeners(0);
  }

  async listen(): Promise<void> {
    if (this.#isClosed) return;
    const client = new pg.Client({ connectionString: this.url, keepAlive: true });
    this.#client = client;
    const warn = (error: unknown): void => log("warn", "not listening to the database", { error: messageOf(error) });
    client.on("notification", ({ payload = "" }) => this.emit(payload)).on("error", warn);
    client.once("end", () => setTimeout(() => this.listen(), POLL_MILLISECONDS).unref());
    await client
      .connect()
      .then(() => client.query(`LISTEN ${channel}`))
      .catch(warn);
  }

  /**
   * Resolves at the topic's next signal. Call it before querying, so that no signal is missed between the query and the
   * wait.
   */
  next(topic: string): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.off(topic, wake);
        resolve();
      };
      const timer = setTimeout(wake, POLL_MILLISECONDS);
      this.on(topic, wake);
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#client?.end();
  }
}
