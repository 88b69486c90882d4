import type { Ops } from "@langchain/langgraph-api/storage";
import { HTTPException } from "hono/http-exception";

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

/** JSON as the API sends it: messages in their plain form. */
export function toApiJson(value: unknown): string {
  return JSON.stringify(value ?? null, function (this: Record<string, unknown>, key, converted) {
    const raw = this[key] as { toDict?: () => { type: string; data: object } } | undefined;
    if (typeof raw?.toDict !== "function") return converted;
    const { type, data } = raw.toDict();
    return { ...data, type };
  });
}
