import type { CallScope, Tool } from "../tool.js";

/** No model sees this name: it is only for the calls that a tool makes. */
export const APPROVE_WRITE = "writeFile";

/** It does nothing itself. As an inner call, it has a tool's own write approved, paused and resumed like any call. */
const writeApproval: Tool = {
  id: "built-in:writeFile",
  name: "write_file",
  aliases: ["Write"],
  origin: "skillgate",
  description: "Write a file in the user's folder.",
  parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
  readOnly: false,
  idempotent: true,
  permissions: ({ path }, { workspace }) => workspace.permissionsToWrite(String(path)),
  run: async ({ path }) => ({ text: String(path) }),
};

export function withWriteApproval(scope: CallScope): CallScope {
  if (!scope.workspace.isUsersFolder) return scope;
  return { ...scope, tools: new Map([...scope.tools, [APPROVE_WRITE, writeApproval]]) };
}
