import type { SkillAgent } from "../../adapters/graph/skill-agent.js";
import type { Credentials } from "../../http/credentials.js";
import { log } from "../../http/log.js";
import { messageOf } from "../../util/errors.js";
import { isUnfinished, toApiJson } from "../storage/api.js";
import { deleteCheckpoints, deleteRunCheckpoints } from "../storage/checkpointer.js";
import type { Database, Query } from "../storage/database.js";
import { type Signals, signal } from "../storage/signals.js";
import type { WorkspaceFiles } from "../storage/workspace-files.js";
import type { ActiveRun } from "./active-run.js";
import type { RunQueue } from "./queue.js";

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
    // The thread first, as everywhere, so that locks are taken in one order.
    const exists =
      thread &&
      (await query("SELECT FROM skillgate.threads WHERE thread_id = $1 FOR NO KEY UPDATE", [thread])).length > 0;
    // It was deleted while the run was still writing.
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
