import type { CheckpointPayload, RunStatus } from "@langchain/langgraph-api/storage";
import type { SkillAgent } from "../../adapters/graph/skill-agent.js";
import type { Credentials } from "../../http/credentials.js";
import { log } from "../../http/log.js";
import { messageOf } from "../../util/errors.js";
import { isUnfinished, toApiJson } from "../storage/api.js";
import { deleteCheckpoints, deleteRunCheckpoints } from "../storage/checkpointer.js";
import type { Database, Query } from "../storage/database.js";
import { type Signals, signal } from "../storage/signals.js";
import type { WorkspaceFiles } from "../storage/workspace-files.js";
import type { Lease, RunQueue } from "./queue.js";

const EVENTS_PER_ATTEMPT = 1e9;

/** A run that this replica holds. The worker reports into it, and all is stored at once when the run ends. */
export class ActiveRun {
  readonly stop = new AbortController();
  renewedAt = Date.now();
  /** True once another replica has taken the run or its thread was deleted. The run may then write nothing more. */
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

/** The services that one replica's runs share. */
export interface Backend {
  database: Database;
  signals: Signals;
  queue: RunQueue;
  files: WorkspaceFiles;
  credentials: Credentials;
  agent: SkillAgent;
}

interface FinalState {
  values: unknown;
  next: readonly string[];
  tasks: readonly { id: string; interrupts?: unknown }[];
}

/** Stores the run's end and its thread's new state, and frees the thread, in one transaction. */
export async function finishRun({ database, queue, agent }: Backend, active: ActiveRun): Promise<void> {
  const { lease, thread, isLost } = active;
  await active.sent();
  const isUndone = active.status === "rollback" && !isLost;
  if (isUndone) await deleteRunCheckpoints(database.query, thread, lease.id);
  // The last checkpoint that a failed run streamed does not show a question that is still open.
  const streamed = active.status === "error" ? undefined : active.checkpoint;
  const state: FinalState | undefined = thread && !isLost ? (streamed ?? (await readState(agent, active))) : undefined;

  const { status } = active;
  active.isFinishing = true;
  await database.transaction(async (query) => {
    // The thread's row is locked first, as it is everywhere, so that transactions cannot deadlock.
    const exists =
      thread &&
      (await query("SELECT FROM skillgate.threads WHERE thread_id = $1 FOR NO KEY UPDATE", [thread])).length > 0;
    // The thread was deleted while the run was still writing checkpoints.
    if (thread && !exists) await deleteCheckpoints(query, [thread]);
    if ((isLost && exists) || !(await queue.finish(query, lease))) return active.lose();
    if (state) {
      const ending = isUndone
        ? "DELETE FROM skillgate.runs"
        : "UPDATE skillgate.runs SET status = $2, updated_at = now()";
      const sql = `WITH spent AS (DELETE FROM skillgate.credentials WHERE run_id = $1) ${ending} WHERE run_id = $1`;
      await query(sql, isUndone ? [lease.id] : [lease.id, status]);
      await storeThread(query, thread, status, state);
    }
    await signal(query, `events ${lease.id}`, `end ${lease.id}`, "job");
  });
}

// A thread whose state cannot be read must not keep its run, and so itself, busy for ever.
async function readState(agent: SkillAgent, active: ActiveRun): Promise<FinalState> {
  return agent.getState({ configurable: { thread_id: active.thread } }).catch((error) => {
    log("error", "cannot read the thread", {
      run_id: active.lease.id,
      thread_id: active.thread,
      error: messageOf(error),
    });
    active.status = "error";
    return { values: null, next: [], tasks: [] };
  });
}

async function storeThread(
  query: Query,
  thread: string,
  runStatus: string,
  { values, next, tasks }: FinalState,
): Promise<void> {
  // A run whose answer was refused has failed, but its question is still open.
  const isAsking = tasks.some(({ interrupts }) => Array.isArray(interrupts) && interrupts.length > 0);
  const isWaiting = runStatus === "success" ? next.length > 0 : runStatus === "error" && isAsking;
  const interrupts = Object.fromEntries(tasks.flatMap(({ id, interrupts }) => (interrupts ? [[id, interrupts]] : [])));
  await query(
    `UPDATE skillgate.threads SET "values" = $2, interrupts = $3, updated_at = now(),
       status = CASE WHEN EXISTS (SELECT FROM skillgate.runs WHERE thread_id = $1 AND ${isUnfinished}) THEN 'busy' ELSE $4 END
     WHERE thread_id = $1`,
    [
      thread,
      toApiJson(values),
      toApiJson(interrupts),
      isWaiting ? "interrupted" : runStatus === "error" ? "error" : "idle",
    ],
  );
}
