import { isDeepStrictEqual } from "node:util";
import type { Assistant, AssistantsRepo, AssistantVersion } from "@langchain/langgraph-api/storage";
import { HTTPException } from "hono/http-exception";
import { type ArgumentsOf, type AuthContext, firstOr404, forUsers, ownerOf, type UserDatabase } from "./api.js";
import type { Database } from "./database.js";

interface Row {
  current: Assistant;
  versions: AssistantVersion[];
}

type Filter = ArgumentsOf<AssistantsRepo, "count">[0];

// The graph's own assistant has no owner: everyone reads it, and nobody changes it.
const isVisible = "(owner IS NULL OR owner = $1 OR $1 IS NULL)";
const matchesFilter = `${isVisible} AND ($2::text IS NULL OR current->>'graph_id' = $2)
  AND strpos(lower(current->>'name'), lower($3)) > 0 AND current->'metadata' @> $4`;
const filterValues = ({ graph_id, name, metadata }: Filter, auth: AuthContext): unknown[] => [
  ownerOf(auth),
  graph_id,
  name ?? "",
  metadata ?? {},
];

export class Assistants implements AssistantsRepo {
  private readonly database: UserDatabase;

  constructor(database: Database) {
    this.database = forUsers(database);
  }

  async *search(...[options, auth]: ArgumentsOf<AssistantsRepo, "search">): ReturnType<AssistantsRepo["search"]> {
    const rows = await this.database.query<Row>(
      `SELECT current FROM skillgate.assistants WHERE ${matchesFilter}
       ORDER BY current->>$5 ${options.sort_order === "asc" ? "ASC" : "DESC"}, assistant_id LIMIT $6 OFFSET $7`,
      [...filterValues(options, auth), options.sort_by ?? "created_at", options.limit, options.offset],
    );
    // The route makes its paging headers from the size of this page.
    for (const { current } of rows) yield { assistant: current, total: rows.length };
  }

  async count(filter: Filter, auth: AuthContext): Promise<number> {
    return (
      await this.database.query(`SELECT FROM skillgate.assistants WHERE ${matchesFilter}`, filterValues(filter, auth))
    ).length;
  }

  async get(id: string, auth: AuthContext): Promise<Assistant> {
    return (await this.#row(id, auth)).current;
  }

  async getVersions(
    ...[id, { limit, offset, metadata }, auth]: ArgumentsOf<AssistantsRepo, "getVersions">
  ): Promise<AssistantVersion[]> {
    const isWanted = (version: AssistantVersion): boolean =>
      Object.entries(metadata ?? {}).every(([key, value]) => isDeepStrictEqual(version.metadata[key], value));
    return (await this.#row(id, auth)).versions
      .filter(isWanted)
      .toReversed()
      .slice(offset, offset + limit);
  }

  async put(...[id, { if_exists, ...given }, auth]: ArgumentsOf<AssistantsRepo, "put">): Promise<Assistant> {
    const now = new Date();
    const assistant: Assistant = {
      ...{ assistant_id: id.toLowerCase(), graph_id: given.graph_id, version: 1, created_at: now, updated_at: now },
      ...{ name: given.name || given.graph_id, description: given.description ?? null },
      ...{ config: given.config ?? {}, context: given.context ?? {}, metadata: given.metadata ?? {} },
    };
    const inserted = await this.database.query(
      "INSERT INTO skillgate.assistants VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING 1",
      [id, ownerOf(auth), assistant, JSON.stringify([assistant])],
    );
    if (!inserted.length && if_exists === "raise")
      throw new HTTPException(409, { message: "Assistant already exists" });
    return this.get(id, auth);
  }

  patch(...[id, changes, auth]: ArgumentsOf<AssistantsRepo, "patch">): Promise<Assistant> {
    return this.#change(id, auth, ({ current, versions }) => {
      const given = Object.fromEntries(Object.entries(changes).filter(([, value]) => value != null));
      const metadata = { ...current.metadata, ...changes.metadata };
      const next = { ...current, ...given, metadata, version: versions.length + 1, updated_at: new Date() };
      return { current: next, versions: [...versions, next] };
    });
  }

  setLatest(id: string, version: number, auth: AuthContext): Promise<Assistant> {
    return this.#change(id, auth, ({ versions }) => {
      const chosen = firstOr404(
        versions.filter((known) => known.version === version),
        "Assistant version",
      );
      return { current: { ...chosen, updated_at: new Date() }, versions };
    });
  }

  async delete(id: string, deleteThreads: boolean, auth: AuthContext): Promise<string[]> {
    if (deleteThreads)
      throw new HTTPException(501, { message: "delete_threads is not supported: delete each thread." });
    const sql = "DELETE FROM skillgate.assistants WHERE owner = $1 AND assistant_id::text = lower($2) RETURNING 1";
    firstOr404(await this.database.query(sql, [ownerOf(auth), id]), "An assistant of yours");
    return [id];
  }

  async #row(id: string, auth: AuthContext): Promise<Row> {
    const sql = `SELECT current, versions FROM skillgate.assistants WHERE ${isVisible} AND assistant_id::text = lower($2)`;
    return firstOr404(await this.database.query<Row>(sql, [ownerOf(auth), id]), "Assistant");
  }

  #change(id: string, auth: AuthContext, change: (row: Row) => Row): Promise<Assistant> {
    return this.database.transaction(async (query) => {
      const sql =
        "SELECT current, versions FROM skillgate.assistants WHERE owner = $1 AND assistant_id::text = lower($2) FOR UPDATE";
      const { current, versions } = change(
        firstOr404(await query<Row>(sql, [ownerOf(auth), id]), "An assistant of yours"),
      );
      await query("UPDATE skillgate.assistants SET current = $2, versions = $3 WHERE assistant_id = $1", [
        id,
        current,
        JSON.stringify(versions),
      ]);
      return current;
    });
  }
}
