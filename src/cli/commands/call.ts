import { callDirectly } from "../../adapters/direct-call.js";
import { loadConfig } from "../../config/config.js";
import { createRuntime } from "../../runtime.js";
import type { Decision, Question } from "../../tools/pipeline/pending-call.js";
import { ApprovalNeeded, SkillgateError } from "../../util/errors.js";
import { jsonOrText } from "../../util/json.js";
import { parseArguments } from "../json-argument.js";
import { withResource } from "../lifetime.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";
import { describeFiles } from "../terminal/file-list.js";
import { plainLine } from "../terminal/plain.js";

type CallOptions = GlobalOptions & { file?: string[]; yes?: boolean };

export default async function call(options: CallOptions, skill: string, tool: string, json = "{}"): Promise<void> {
  const args = parseArguments(json);
  // Typing a call approves that call, but not those that it makes in turn.
  const decide = (question: Question): Decision => {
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
