import type { CheckpointPayload, RunStatus } from "@langchain/langgraph-api/storage";
import { toApiJson } from "../storage/api.js";
import type { Database } from "../storage/database.js";
import type { Lease } from "./queue.js";

const EVENTS_PER_ATTEMPT = 1e9;

/** A run that this replica holds. The worker reports into it, and all is stored at once when the run ends. */
export class ActiveRun {
  readonly stop = new AbortController();
  renewedAt = Date.now();
  /** Another replica has it now, or its thread was deleted, so it may write nothing more. */
  isLost = false;
  isFinishing = false;
  thread = "";
  attempt = 0;
  status: RunStatus | "rollback" = "error";
  checkpoint: CheckpointPayload | undefined;
  #lastSeq = 0;
  #unsent: [seq: number, event: string, data: string][] = [];
  #sending: Promise<void> = Promise.resolve();

  constructor(
    readonly lease: Lease,
    private readonly database: Database,
  ) {}

  begin(thread: string, attempt: number): void {
    this.thread = thread;
    this.attempt = attempt;
    this.#lastSeq = attempt * EVENTS_PER_ATTEMPT;
  }

  lose(): void {
    this.isLost = true;
    this.stop.abort("interrupt");
  }

  /** Events that arrive while others are being stored go together, so the run never waits for the database. */
  publish(event: string, data: unknown): void {
    if (this.#unsent.push([++this.#lastSeq, event, toApiJson(data)]) > 1) return;
    this.#sending = Promise.allSettled([this.#sending]).then(() => this.#send());
    // `sent` reports a failure.
    void Promise.allSettled([this.#sending]);
  }

  sent(): Promise<void> {
    return this.#sending;
  }

  async #send(): Promise<void> {
    const events = this.#unsent.splice(0);
    if (this.isLost) return;
    await this.database.query(
      `WITH stored AS (
         INSERT INTO skillgate.events SELECT run_id, given.* FROM skillgate.runs, unnest($2::bigint[], $3::text[], $4::text[]) AS given
         WHERE run_id = $1::uuid ON CONFLICT DO NOTHING)
       SELECT pg_notify('skillgate', 'events ' || $1)`,
      [this.lease.id, ...[0, 1, 2].map((field) => events.map((event) => event[field]))],
    );
  }
}
