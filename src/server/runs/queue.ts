import { PgBoss } from "pg-boss";
import { log } from "../../http/log.js";
import { messageOf } from "../../util/errors.js";
import type { Query } from "../storage/database.js";

const name = "runs";
/** A run whose replica is silent for this long goes to another. It is the shortest heartbeat that pg-boss allows. */
export const LEASE_SECONDS = 10;

/** One attempt at a run. pg-boss ignores it once the job has gone to another replica. */
export interface Lease {
  id: string;
  retryCount: number;
}

const inTransaction = (
  query: Query,
): { db: { executeSql(text: string, values?: unknown[]): Promise<{ rows: unknown[] }> } } => ({
  db: { executeSql: async (text, values) => ({ rows: await query(text, values) }) },
});

/** The queue of runs, kept by pg-boss. A thread's runs leave it one at a time, in order. */
export class RunQueue {
  readonly #boss: PgBoss;

  constructor(connectionString: string) {
    const timing = { superviseIntervalSeconds: 2, monitorIntervalSeconds: 2 };
    this.#boss = new PgBoss({ connectionString, schema: "skillgate_queue", max: 4, schedule: false, ...timing });
    this.#boss.on("error", (error) => log("warn", "queue fault", { error: messageOf(error) }));
  }

  async start(): Promise<void> {
    await this.#boss.start();
    // A failed job would block its thread for good, so it is the worker that gives up on a run, not the queue.
    const limits = { retryLimit: 1000, heartbeatSeconds: LEASE_SECONDS, expireInSeconds: 23 * 3600 };
    await this.#boss.createQueue(name, { policy: "key_strict_fifo", ...limits });
  }

  async add(query: Query, runId: string, thread: string, afterSeconds: number): Promise<void> {
    await this.#boss.send(
      name,
      {},
      { id: runId, singletonKey: thread, startAfter: afterSeconds || undefined, ...inTransaction(query) },
    );
  }

  async take(limit: number): Promise<Lease[]> {
    return (await this.#boss.fetch(name, { batchSize: limit })).map(({ id, retryCount }) => ({ id, retryCount }));
  }

  /** Renews the leases, and returns the ids of those that still hold. */
  async renew(leases: Lease[]): Promise<string[]> {
    return ((await this.#boss.touch(name, leases)) as unknown as { settled: string[] }).settled;
  }

  /** Removes the run from the queue. Returns false if the lease was lost. */
  async finish(query: Query, lease: Lease): Promise<boolean> {
    return (
      ((await this.#boss.deleteJob(name, lease, inTransaction(query))) as unknown as { affected: number }).affected > 0
    );
  }

  /** Lets another replica take the runs at once. */
  async giveBack(leases: Lease[]): Promise<void> {
    if (leases.length) await this.#boss.fail(name, leases);
  }

  stop(): Promise<void> {
    return this.#boss.stop({ graceful: false });
  }
}
