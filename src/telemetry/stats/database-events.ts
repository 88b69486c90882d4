import { causesOf, SkillgateError } from "../../util/errors.js";
import type { AgentEvent } from "../events.js";
import type { EventFilter } from "./event-source.js";

type Row = [figures: string, texts: string | null];

const deleted = "(deleted)";
const withoutTexts = { args: deleted, result: "", error: deleted, message: deleted, request: deleted, query: deleted };

/** A database that `serve` has never used has no events. */
export async function readDatabase(
  url: string,
  filter: EventFilter,
  visit: (event: AgentEvent) => void,
): Promise<void> {
  const { since = "-infinity", ids, omitTexts, latest } = filter;
  const client = await connect(url);
  try {
    if (!(await client.query("SELECT to_regclass('skillgate.log') AS found")).rows[0].found) return;
    const texts = "(SELECT texts FROM skillgate.log_texts WHERE log_texts.id = log.id)";
    // Of all texts, statistics need only the requests and queries that matched nothing.
    const wanted = omitTexts
      ? `CASE WHEN strpos(figures, '"hasSkill":false') > 0 OR strpos(figures, '"found":[]') > 0 THEN ${texts} END`
      : texts;
    const isNamed =
      ids?.map((_id, at) => `starts_with(trace, $${at + 2}) OR thread = $${at + 2}`).join(" OR ") ?? "true";
    const isRecent = latest ? `id > (SELECT max(id) - ${latest.rows} FROM skillgate.log)` : "true";
    await client.query("BEGIN READ ONLY; SET LOCAL jit = off");
    await client.query(
      `DECLARE events CURSOR FOR SELECT figures, ${wanted} FROM skillgate.log WHERE time >= $1 AND (${isNamed}) AND ${isRecent} ORDER BY id`,
      [since, ...(ids ?? [])],
    );
    const fetch = async (): Promise<Row[]> =>
      (await client.query({ text: "FETCH 2000 FROM events", rowMode: "array" })).rows as Row[];
    for (let rows = await fetch(); rows.length > 0; ) {
      // The database prepares the next rows while these are counted.
      const next = fetch();
      next.catch(() => client.end());
      for (const [figures, texts] of rows)
        visit(Object.assign(JSON.parse(figures), texts ? JSON.parse(texts) : omitTexts ? undefined : withoutTexts));
      rows = await next;
    }
  } finally {
    await client.end();
  }
}

async function connect(connectionString: string): Promise<import("pg").Client> {
  try {
    const client = new (await import("pg")).default.Client({ connectionString, connectionTimeoutMillis: 10_000 });
    // A lost connection also fails the running query, which reports it.
    await client.on("error", () => {}).connect();
    return client;
  } catch (error) {
    const { message, code } = causesOf(error).at(-1) as NodeJS.ErrnoException;
    const cause = code === "ERR_MODULE_NOT_FOUND" ? "npm install pg" : message || code;
    throw new SkillgateError(`Cannot read serve's events at DATABASE_URL (${cause}). Add --local to leave them out.`);
  }
}
