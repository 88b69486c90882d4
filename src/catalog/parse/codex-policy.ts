import { isRecord } from "../../util/json.js";
import { parseYaml } from "./yaml-document.js";

/** Codex keeps its settings for a skill in this file. */
export const CODEX_FILE = "agents/openai.yaml";

/** Whether that file says what `disable-model-invocation` does. As in Codex, a file with errors says nothing. */
export function isExplicitOnly(text: string): boolean {
  const document = parseYaml(text);
  const policy = document.errors.length ? undefined : document.toJS()?.policy;
  return isRecord(policy) && String(policy.allow_implicit_invocation) === "false";
}
