import { randomUUID } from "node:crypto";

/** An id for a tool call that no provider has given one. */
export function newCallId(): string {
  return `call_${randomUUID().replaceAll("-", "").slice(0, 24)}`;
}
