import type { Ops } from "@langchain/langgraph-api/storage";
import { HTTPException } from "hono/http-exception";
import pg from "pg";
import type { Database } from "./database.js";

/** Absent when the server itself calls, rather than a user. */
export type AuthContext = Parameters<Ops["threads"]["get"]>[1];

/** The arguments of one of the official server's storage calls. */
export type Given<Repository, Method extends keyof Repository> = Repository[Method] extends (
  ...args: infer Args
) => unknown
  ? Args
  : never;

export const isUnfinished = "status IN ('pending', 'running')";

export function ownerOf(auth: AuthContext): string | null {
  return auth?.user.identity ?? null;
}

/** Someone else's row is answered exactly as a missing one. */
export function found<Row>(rows: Row[], what: string): Row {
  if (!rows[0]) throw new HTTPException(404, { message: `${what} not found` });
  return rows[0];
}

export type UserDatabase = Pick<Database, "query" | "transaction">;

/** For queries with a client's values in them: one that PostgreSQL cannot take is the client's mistake. */
export function forUsers(database: Database): UserDatabase {
  return {
    query: <Row>(text: string, values?: unknown[]) => database.query<Row>(text, values).catch(refuseBadData),
    transaction: (work) => database.transaction(work).catch(refuseBadData),
  };
}

export function refuseBadData(error: unknown): never {
  // Class 22 is "data exception".
  if (!(error instanceof pg.DatabaseError && error.code?.startsWith("22"))) throw error;
  const hint = /Unicode|0x00|type json/.test(error.message)
    ? " Only input and state may hold a NUL or half of a surrogate pair."
    : "";
  throw new HTTPException(422, { message: `A value in the request cannot be used: ${error.message}.${hint}` });
}

/** JSON as the API sends it: messages in their plain form. */
export function toApiJson(value: unknown): string {
  return JSON.stringify(value ?? null, function (this: Record<string, unknown>, key, converted) {
    const raw = this[key] as { toDict?: () => { type: string; data: object } } | undefined;
    if (typeof raw?.toDict !== "function") return converted;
    const { type, data } = raw.toDict();
    return { ...data, type };
  });
}
