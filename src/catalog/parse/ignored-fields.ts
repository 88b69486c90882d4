import type { FieldReader } from "./field-reader.js";

/** Front matter that has an effect in another agent, with what happens here instead. */
export const unsupportedFields: Record<string, string> = {
  hooks: "its hooks do not run",
  model: "the configured model is used",
  effort: "the model's own settings are used",
  agent: "a sub-agent of the general kind is used",
  "disallowed-tools": "no tool is taken away; use approval.deny",
  paths: "the skill is offered whichever files are in use",
  shell: "commands run in the usual shell",
  "command-dispatch": "/name goes to the model",
  "requires.config": "OpenClaw's settings are not checked",
  install: "its installers do not run, so install its programs yourself",
};

/** The fields of that table that the skill sets. */
export function readIgnoredFields(top: Record<string, unknown>, fields: FieldReader): string[] {
  // Claude Code reads only the top level, and under `metadata` a word such as "model" may mean anything.
  const isSet = (field: string): boolean =>
    /^(install|requires\.config)$/.test(field)
      ? fields.all(field).some(Array.isArray)
      : Boolean(top[field]) && !/^(inherit|general-purpose|bash)$/.test(String(top[field]));
  return Object.keys(unsupportedFields).filter(isSet);
}
