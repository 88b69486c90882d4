import { randomUUID } from "node:crypto";
import type { ApprovalRequest } from "../../adapters/graph/approvals.js";
import { createSkillAgent } from "../../adapters/graph/skill-agent.js";
import { pendingRequest, runTurn } from "../../adapters/graph/turn.js";
import { describePermissions } from "../../tools/permission-text.js";
import type { Decision } from "../../tools/pipeline/pending-call.js";
import { UsageError } from "../../util/errors.js";
import { fullThreadId } from "../find-thread.js";
import { parseArguments } from "../json-argument.js";
import { withResource } from "../lifetime.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";
import { summarizeFiles } from "../terminal/file-list.js";
import { describeQuestion } from "../terminal/question-text.js";
import { isYes } from "../terminal/replies.js";
import { resumeOptions } from "../terminal/resume-options.js";
import { TurnProgress } from "../terminal/turn-progress.js";

interface RunOptions extends GlobalOptions {
  thread?: string;
  file?: string[];
  yes?: boolean;
  reject?: boolean;
  edit?: string;
  remember?: "thread" | "skill";
}

export default async function run(options: RunOptions, text = ""): Promise<void> {
  const thread = options.thread ? await fullThreadId(options, options.thread) : randomUUID();
  await withResource(await createSkillAgent(settingsOf(options)), async (agent, signal) => {
    const resume = resumeOptions(agent, thread);
    const pending = options.thread ? await pendingRequest(agent, thread) : undefined;
    const decisions = pending && decideOnPending(pending, options, text);
    const prompt = decisions && isYes(text) ? "" : text.trim() && text;
    if (!prompt && !decisions) {
      throw new UsageError(pending ? "The thread waits: add --yes, --reject or --edit." : "The prompt is empty.");
    }
    await agent.prepareModel();
    const decide = async ({ actionRequests }: ApprovalRequest): Promise<Decision[] | undefined> =>
      options.yes && actionRequests.every(({ kind }) => kind === "approval")
        ? actionRequests.map(() => ({ type: "approve" }))
        : undefined;
    const { onEvent, onResult } = new TurnProgress(({ text }) => console.error(text));
    const result = await runTurn(agent, {
      thread,
      prompt,
      files: options.file,
      decisions,
      decide,
      signal,
      onEvent,
      onResult,
    });
    if (options.json || result.answer) printResult(options, result, () => result.answer);
    for (const line of summarizeFiles(result.files, agent.workspace(thread).folder)) console.error(line);
    if (result.stopped) process.exitCode = 1;
    if (result.waiting) {
      for (const request of result.waiting.actionRequests) {
        console.error(describeQuestion(request, await agent.previewCall(thread, request)));
        if (request.permissions?.length)
          console.error(
            `  With --yes --remember thread (or skill), the agent may ${describePermissions(request.permissions)}, without asking.`,
          );
      }
      console.error(`Waiting for approval. Resume with: skillgate run ${resume} --yes (or --reject, --edit JSON)`);
      process.exitCode = 3;
    } else if (!options.json && !options.thread) console.error(`Continue with ${resume}`);
  });
}

function decideOnPending(
  { actionRequests }: ApprovalRequest,
  options: RunOptions,
  text: string,
): Decision[] | undefined {
  if (options.edit && actionRequests.length > 1) throw new UsageError("--edit needs a single waiting call; use chat.");
  const { edit, reject, yes, remember } = options;
  if (edit)
    return actionRequests.map(({ name }) => ({ type: "edit", editedAction: { name, args: parseArguments(edit) } }));
  if (reject) return actionRequests.map(() => ({ type: "reject" }));
  // A script that always passes --yes has not seen what is waiting.
  const isCovered = !text.trim() || actionRequests.every(({ kind }) => kind === "approval");
  return (yes && isCovered) || isYes(text) ? actionRequests.map(() => ({ type: "approve", remember })) : undefined;
}
