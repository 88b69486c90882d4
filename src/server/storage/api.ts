import type { Ops } from "@langchain/langgraph-api/storage";
import { HTTPException } from "hono/http-exception";
import pg from "pg";
import type { Database } from "./database.js";

/** The request's user. It is undefined when the server itself makes the call. */
export type AuthContext = Parameters<Ops["threads"]["get"]>[1];

/** The arguments of one of the official server's storage calls. */
export type ArgumentsOf<Repository, Method extends keyof Repository> = Repository[Method] extends (
  ...args: infer Args
) => unknown
  ? Args
  : never;

export const isUnfinished = "status IN ('pending', 'running')";

export function ownerOf(auth: AuthContext): string | null {
  return auth?.user.identity ?? null;
}

/**
 * Returns the first row, or answers 404. Queries filter by owner, so someone else's row looks exactly like a missing
 * one.
 */
export function firstOr404<Row>(rows: Row[], what: string): Row {
  if (!rows[0]) throw new HTTPException(404, { message: `${what} not found` });
  return rows[0];
}

export type UserDatabase = Pick<Database, "query" | "transaction">;

/** Wraps the database for queries that hold a client's values, so that a value which PostgreSQL rejects answers 422. */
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
