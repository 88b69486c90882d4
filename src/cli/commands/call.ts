import { callDirectly } from "../../adapters/direct-call.js";
import { loadConfig } from "../../config/config.js";
import { createRuntime } from "../../runtime.js";
import { hostPermissions } from "../../tools/builtin/host-questions.js";
import type { Decision, Question } from "../../tools/pipeline/pending-call.js";
import { ApprovalNeeded, SkillgateError } from "../../util/errors.js";
import { jsonOrText } from "../../util/json.js";
import { parseArguments } from "../json-argument.js";
import { withResource } from "../lifetime.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";
import { describeFiles } from "../terminal/file-list.js";
import { plainLine } from "../terminal/plain.js";

type CallOptions = GlobalOptions & { file?: string[]; yes?: boolean; allowHost?: string[] };

export default async function call(options: CallOptions, skill: string, tool: string, json = "{}"): Promise<void> {
  const args = parseArguments(json);
  // Typing a call approves that call, but not those that it makes in turn.
  const decide = (question: Question): Decision => {
    if (question.kind === "host") return decideOnHosts(question, options.allowHost ?? []);
    const isOwn = question.callers.length === 0 && question.kind !== "input";
    if (question.kind !== "approval") console.error(plainLine(`? ${question.description}`));
    if (isOwn || (options.yes && question.kind === "approval")) return { type: "approve" };
    const remedy = question.kind === "approval" ? "Add --yes" : "Use chat";
    throw new ApprovalNeeded(`${question.description} ${remedy} to allow it; the call then starts afresh.`);
  };
  await withResource(createRuntime({ ...loadConfig(settingsOf(options)), nextForAll: [] }), async (runtime, signal) => {
    const { ok, text, files } = await callDirectly(runtime, {
      skill,
      tool,
      args,
      files: options.file ?? [],
      signal,
      decide,
    });
    for (const line of describeFiles(files)) console.error(line);
    if (!ok) throw new SkillgateError(text.replace(/^Error: /, ""));
    printResult(options, jsonOrText(text), () => text);
  });
}

function decideOnHosts({ permissions = [], description }: Question, allowed: string[]): Decision {
  if (permissions.every((permission) => hostPermissions(allowed).includes(permission))) return { type: "approve" };
  throw new ApprovalNeeded(`${description} To allow it, add --allow-host with the name.`);
}
