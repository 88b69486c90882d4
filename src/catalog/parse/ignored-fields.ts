import type { FieldReader } from "./field-reader.js";
import { readInstallers } from "./installers.js";

/** Front matter that has an effect in another agent, with what happens here instead. */
export const unsupportedFields: Record<string, string> = {
  hooks: "its hooks do not run",
  model: "the configured model is used",
  effort: "the model's own settings are used",
  agent: "a sub-agent of the general kind is used",
  "disallowed-tools": "no tool is taken away; use approval.deny",
  permissionMode: "the usual approvals apply",
  mcpServers: "only the servers in mcp.json, or its plugin's, are started",
  memory: "it remembers nothing between runs",
  maxTurns: "subagents.maxModelCalls applies",
  isolation: "it shares the workspace",
  background: "its caller waits for it",
  paths: "the skill is offered whichever files are in use",
  shell: "commands run in the usual shell",
  "command-dispatch": "/name goes to the model",
  "requires.config": "OpenClaw's settings are not checked",
  install: "one of its entries has an unknown kind or a value that cannot be used, and is left out",
};

/** The fields of that table that the skill sets. */
export function readIgnoredFields(top: Record<string, unknown>, fields: FieldReader): string[] {
  // Claude Code reads only the top level, and under `metadata` a word such as "model" may mean anything.
  const isSet = (field: string): boolean => {
    if (field === "install") return readInstallers(fields).includes(undefined);
    if (field === "requires.config") return fields.all(field).some(Array.isArray);
    return Boolean(top[field]) && !/^(inherit|general-purpose|bash)$/.test(String(top[field]));
  };
  const isHonoured = (field: string): boolean => field === "disallowed-tools" && top.context === "fork";
  return Object.keys(unsupportedFields).filter((field) => isSet(field) && !isHonoured(field));
}
