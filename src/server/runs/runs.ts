// server/runs/ takes a run from the request that creates it, through the queue, to the replica that executes it. This
// file is what LangGraph's routes call to create, follow and cancel runs.

import type { AssistantsRepo, Run, RunStatus, RunsRepo, RunsStreamRepo } from "@langchain/langgraph-api/storage";
import { HTTPException } from "hono/http-exception";
import type { Settings } from "../../config/settings.js";
import { type ArgumentsOf, type AuthContext, firstOr404, forUsers, isUnfinished, ownerOf } from "../storage/api.js";
import { signal } from "../storage/signals.js";
import type { Backend } from "./active-run.js";
import { createRun, runColumns } from "./create-run.js";
import type { Dispatcher } from "./dispatcher.js";

const isOwn = "runs.run_id = $1 AND ($2::uuid IS NULL OR thread_id = $2) AND ($3::text IS NULL OR owner = $3)";
const EVENTS_PER_PAGE = 200;
const isOver = (status: string | undefined): boolean => status !== "pending" && status !== "running";

export class Runs implements RunsRepo {
  readonly stream: RunsStreamRepo = {
    join: (...args) => this.#follow(...args),
    publish: async ({ runId, event, data }) => this.dispatcher.active.get(runId)?.publish(event, data),
  };
  /** The requests that have made a run. Each request has an auth context of its own. */
  readonly #creators = new WeakSet<object>();

  constructor(
    private readonly backend: Backend,
    private readonly dispatcher: Dispatcher,
    private readonly assistants: AssistantsRepo,
    private readonly limits: Settings["server"],
  ) {}

  next(): ReturnType<RunsRepo["next"]> {
    return this.dispatcher.next();
  }

  async put(...args: ArgumentsOf<RunsRepo, "put">): Promise<Run[]> {
    if (args[4]) this.#creators.add(args[4]);
    return createRun(this.backend, this.limits, await this.assistants.get(args[1], args[4]), args);
  }

  async get(id: string, thread: string | undefined, auth: AuthContext): Promise<Run | null> {
    return (
      (
        await this.backend.database.query<Run>(`SELECT ${runColumns} FROM skillgate.runs WHERE ${isOwn}`, [
          id,
          thread,
          ownerOf(auth),
        ])
      )[0] ?? null
    );
  }

  search(...[thread, { limit, offset, status, metadata }, auth]: ArgumentsOf<RunsRepo, "search">): Promise<Run[]> {
    return forUsers(this.backend.database).query<Run>(
      `SELECT ${runColumns} FROM skillgate.runs WHERE thread_id = $1 AND owner = $2 AND ($3::text IS NULL OR status = $3) AND metadata @> $4
       ORDER BY created_at LIMIT $5 OFFSET $6`,
      [thread, ownerOf(auth), status, metadata ?? {}, limit ?? 10, offset ?? 0],
    );
  }

  async setStatus(id: string, status: RunStatus | "rollback"): Promise<void> {
    Object.assign(this.dispatcher.active.get(id) ?? {}, { status });
  }

  /** For a user, it deletes the record and leaves the thread. The worker calls it to undo a run. */
  async delete(id: string, thread: string | undefined, auth: AuthContext): Promise<string> {
    if (!auth) return this.setStatus(id, "rollback").then(() => id);
    const { status } = firstOr404([await this.get(id, thread, auth)], "Run") as Run;
    if (!isOver(status)) throw new HTTPException(409, { message: "Cancel the run before you delete it." });
    await this.backend.database.query("DELETE FROM skillgate.runs WHERE run_id = $1", [id]);
    return id;
  }

  cancel(...[thread, ids, { action = "interrupt" }, auth]: ArgumentsOf<RunsRepo, "cancel">): Promise<void> {
    return this.backend.database.transaction(async (query) => {
      const own =
        "SELECT thread_id FROM skillgate.runs WHERE run_id = ANY($1) AND ($2::uuid IS NULL OR thread_id = $2) AND owner = $3";
      const sql = `SELECT thread_id FROM skillgate.threads WHERE thread_id IN (${own}) FOR NO KEY UPDATE`;
      const { thread_id } = firstOr404(await query(sql, [ids, thread, ownerOf(auth)]), "Run");
      // A run that has begun is ended by the replica that holds it. One that has not is ended here.
      const chosen = "thread_id = $1 AND run_id = ANY($2)";
      await query(
        `UPDATE skillgate.runs SET cancel = $3, updated_at = now(), status = CASE status WHEN 'pending' THEN 'interrupted' ELSE status END
         WHERE ${chosen} AND ${isUnfinished}`,
        [thread_id, ids, action],
      );
      await query(`DELETE FROM skillgate.runs WHERE ${chosen} AND attempt = 0 AND cancel = 'rollback'`, [
        thread_id,
        ids,
      ]);
      await query(
        `DELETE FROM skillgate.credentials WHERE run_id IN (SELECT run_id FROM skillgate.runs WHERE ${chosen} AND attempt = 0)`,
        [thread_id, ids],
      );
      await query(
        `UPDATE skillgate.threads SET status = 'idle' WHERE thread_id = $1 AND status = 'busy'
         AND NOT EXISTS (SELECT FROM skillgate.runs WHERE thread_id = $1 AND ${isUnfinished})`,
        [thread_id],
      );
      await signal(query, "cancel", ...ids.flatMap((id) => [`events ${id}`, `end ${id}`]));
    });
  }

  /** The last state of the run, or its error, once it has ended. */
  async wait(id: string, thread: string | undefined, auth: AuthContext): Promise<unknown> {
    const { database, signals } = this.backend;
    while (true) {
      const woken = signals.next(`end ${id}`);
      const [run] = await database.query<{ status: string; event?: string; data?: string; values: unknown }>(
        `SELECT status, event, data,
           (SELECT "values" FROM skillgate.threads WHERE thread_id = runs.thread_id AND data IS NULL AND NOT runs.${isUnfinished})
         FROM skillgate.runs LEFT JOIN LATERAL (
           SELECT event, data FROM skillgate.events WHERE run_id = $1 AND event IN ('values', 'error') AND NOT ${isUnfinished} ORDER BY seq DESC LIMIT 1
         ) AS last ON true WHERE ${isOwn}`,
        [id, thread, ownerOf(auth)],
      );
      if (run?.event === "error") return { __error__: JSON.parse(run.data ?? "null") };
      if (isOver(run?.status)) return run?.data ? JSON.parse(run.data) : (run?.values ?? null);
      await woken;
    }
  }

  async join(id: string, thread: string, auth: AuthContext): Promise<unknown> {
    // Its creator has had a 200 by now, even if a rollback has already removed the run.
    if (!auth || !this.#creators.has(auth)) firstOr404([await this.get(id, thread, auth)], "Run");
    return this.wait(id, thread, auth);
  }

  async *#follow(
    ...[id, thread, options, auth]: ArgumentsOf<RunsStreamRepo, "join">
  ): ReturnType<RunsStreamRepo["join"]> {
    const { database, signals } = this.backend;
    let after = /^\d{1,18}$/.test(options.lastEventId ?? "") ? options.lastEventId : "0";
    while (!options.signal?.aborted) {
      const woken = signals.next(`events ${id}`);
      const rows = await database.query<{ status: string; seq: string | null; event: string; data: string }>(
        `SELECT status, seq, event, data FROM skillgate.runs LEFT JOIN skillgate.events ON events.run_id = $1 AND seq > $4
         WHERE ${isOwn} ORDER BY seq LIMIT ${EVENTS_PER_PAGE}`,
        [id, thread, ownerOf(auth), after],
      );
      for (const { seq, event, data } of rows) {
        if (seq === null) break;
        after = seq;
        yield { id: seq, event, data: JSON.parse(data) };
      }
      if (rows.length === EVENTS_PER_PAGE) continue;
      if (isOver(rows[0]?.status)) return;
      await woken;
    }
    if (options.cancelOnDisconnect && (await this.get(id, thread, auth))) await this.cancel(thread, [id], {}, auth);
  }
}
