import { randomUUID } from "node:crypto";
import type { Thread, ThreadsRepo, ThreadsStateRepo } from "@langchain/langgraph-api/storage";
import { HTTPException } from "hono/http-exception";
import {
  type ArgumentsOf,
  type AuthContext,
  firstOr404,
  forUsers,
  isUnfinished,
  ownerOf,
  type UserDatabase,
} from "./api.js";
import { copyCheckpoints, deleteCheckpoints } from "./checkpointer.js";
import type { Database, Query } from "./database.js";
import { signal } from "./signals.js";

type Filter = Partial<ArgumentsOf<ThreadsRepo, "search">[0]>;

const columns = `thread_id, created_at, updated_at, metadata, status, '{}'::json AS config, "values", interrupts`;
const isOwn = "owner = $1 AND NOT temporary";
// `jsonb` refuses the escape of a NUL or a lone surrogate, so one in any thread would fail the whole search.
const searchableValues = String.raw`regexp_replace("values"::text, '(?<!\\)((?:\\\\)*)\\u(?:0000|d[89a-f]..)', '\1?', 'g')::jsonb`;
const matchesFilter = `${isOwn} AND metadata @> $2 AND ($3::text IS NULL OR status = $3)
  AND ($4::uuid[] IS NULL OR thread_id = ANY($4)) AND ($5::jsonb IS NULL OR ${searchableValues} @> $5)`;
const sortable = ["thread_id", "status", "created_at", "updated_at"];
const filterValues = ({ metadata, status, ids, values }: Filter, auth: AuthContext): unknown[] => [
  ownerOf(auth),
  metadata ?? {},
  status,
  ids?.length ? ids : null,
  values,
];

/** With `lock`, no run can start on the thread until the transaction ends. */
export async function ownThread(
  query: Query,
  id: string,
  auth: AuthContext,
  lock: "FOR NO KEY UPDATE" | "" = "",
): Promise<Thread> {
  return firstOr404(
    await query<Thread>(`SELECT ${columns} FROM skillgate.threads WHERE ${isOwn} AND thread_id = $2 ${lock}`, [
      ownerOf(auth),
      id,
    ]),
    "Thread",
  );
}

export async function refuseIfBusy(query: Query, id: string): Promise<void> {
  const runs = await query(`SELECT FROM skillgate.runs WHERE thread_id = $1 AND ${isUnfinished} LIMIT 1`, [id]);
  if (runs.length) throw new HTTPException(409, { message: "Thread is busy" });
}

export class Threads implements Omit<ThreadsRepo, "setStatus"> {
  private readonly database: UserDatabase;

  constructor(
    database: Database,
    readonly state: ThreadsStateRepo,
  ) {
    this.database = forUsers(database);
  }

  async *search(...[options, auth]: ArgumentsOf<ThreadsRepo, "search">): ReturnType<ThreadsRepo["search"]> {
    const order = `${sortable.find((name) => name === options.sort_by) ?? "created_at"} ${options.sort_order === "asc" ? "ASC" : "DESC"}`;
    const sql = `SELECT ${columns} FROM skillgate.threads WHERE ${matchesFilter} ORDER BY ${order}, thread_id LIMIT $6 OFFSET $7`;
    const threads = await this.database.query<Thread>(sql, [
      ...filterValues(options, auth),
      options.limit,
      options.offset,
    ]);
    // The route makes its paging headers from the size of this page.
    for (const thread of threads) yield { thread, total: threads.length };
  }

  async count(filter: Filter, auth: AuthContext): Promise<number> {
    const sql = `SELECT count(*)::int FROM skillgate.threads WHERE ${matchesFilter}`;
    return firstOr404(await this.database.query<{ count: number }>(sql, filterValues(filter, auth)), "Count").count;
  }

  get(id: string, auth: AuthContext): Promise<Thread> {
    return ownThread(this.database.query, id, auth);
  }

  async put(...[id, { metadata, if_exists }, auth]: ArgumentsOf<ThreadsRepo, "put">): Promise<Thread> {
    const [created] = await this.database.query<Thread>(
      `INSERT INTO skillgate.threads (thread_id, owner, metadata) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING ${columns}`,
      [id, ownerOf(auth), metadata ?? {}],
    );
    if (!created && if_exists === "raise") throw new HTTPException(409, { message: "Thread already exists" });
    return created ?? this.get(id, auth);
  }

  async patch(...[id, { metadata }, auth]: ArgumentsOf<ThreadsRepo, "patch">): Promise<Thread> {
    const sql = `UPDATE skillgate.threads SET metadata = metadata || $3, updated_at = now() WHERE ${isOwn} AND thread_id = $2 RETURNING ${columns}`;
    return firstOr404(await this.database.query<Thread>(sql, [ownerOf(auth), id, metadata ?? {}]), "Thread");
  }

  async delete(id: string, auth: AuthContext): Promise<string[]> {
    // The worker asks this for a run with no thread. Its stream may still be being read, so housekeeping does it later.
    if (!auth) return [];
    await this.database.transaction(async (query) => {
      firstOr404(
        await query(`DELETE FROM skillgate.threads WHERE ${isOwn} AND thread_id = $2 RETURNING 1`, [ownerOf(auth), id]),
        "Thread",
      );
      await deleteCheckpoints(query, [id]);
      await signal(query, "cancel", "deleted");
    });
    return [id];
  }

  copy(id: string, auth: AuthContext): Promise<Thread> {
    return this.database.transaction(async (query) => {
      await ownThread(query, id, auth, "FOR NO KEY UPDATE");
      await refuseIfBusy(query, id);
      const copy = randomUUID();
      const kept = `owner, status, metadata, "values", interrupts, files_version`;
      await query(
        `INSERT INTO skillgate.threads (thread_id, ${kept}) SELECT $2, ${kept} FROM skillgate.threads WHERE thread_id = $1`,
        [id, copy],
      );
      await query(
        "INSERT INTO skillgate.files SELECT $2, path, content, executable FROM skillgate.files WHERE thread_id = $1",
        [id, copy],
      );
      await copyCheckpoints(query, id, copy);
      return ownThread(query, copy, auth);
    });
  }
}
