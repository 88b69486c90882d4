import type { ApprovalRequest } from "../../adapters/graph/approvals.js";
import type { SkillAgent } from "../../adapters/graph/skill-agent.js";
import { pendingRequest, runTurn } from "../../adapters/graph/turn.js";
import type { Decision } from "../../tools/pipeline/pending-call.js";
import { messageOf } from "../../util/errors.js";
import { summarizeFiles } from "../terminal/file-list.js";
import { TurnProgress } from "../terminal/turn-progress.js";
import { describeTurn } from "../terminal/turn-text.js";
import { type AnswerWriter, MarkdownWriter, PlainWriter } from "./answer-writer.js";
import { findAttachments } from "./attachments.js";
import type { LineInput } from "./line-input.js";
import { askDecisions } from "./questions.js";
import { show } from "./status.js";

/**
 * Runs one turn and shows it as it happens. With no message, it resumes a turn that is waiting. An error or a Ctrl-C
 * ends only this turn. Gives the commands that ran, each with its output.
 */
export async function showTurn(
  agent: SkillAgent,
  thread: string,
  message: string | undefined,
  input: LineInput,
): Promise<string[]> {
  const answer: AnswerWriter = input.isTerminal && process.stdout.isTTY ? new MarkdownWriter() : new PlainWriter();
  const cancel = new AbortController();
  const { signal } = cancel;
  const { onEvent, onResult, commands } = new TurnProgress(({ text, isWarning }) => {
    answer.flush();
    show(text, isWarning ? "yellow" : "dim");
  }, "(/output shows them)");

  input.onInterrupt = (): void => cancel.abort();
  try {
    const decide = (request: ApprovalRequest): Promise<Decision[] | undefined> => {
      answer.flush();
      return askDecisions(input, request, (action) => agent.previewCall(thread, action));
    };
    const pending = message === undefined ? await pendingRequest(agent, thread) : undefined;
    const decisions = pending && (await decide(pending));
    if (message === undefined && !decisions) return [];
    await agent.prepareModel(signal);
    signal.throwIfAborted();
    const onText = (text: string): void => answer.write(text);
    const workspace = agent.workspace(thread);
    const { notices, ...attached } = findAttachments(
      message ?? "",
      workspace.isUsersFolder ? workspace.folder : undefined,
    );
    for (const notice of notices) show(notice);
    const result = await runTurn(agent, {
      thread,
      ...attached,
      decisions,
      decide,
      signal,
      onEvent,
      onResult,
      onText,
    });
    answer.flush();
    for (const line of summarizeFiles(result.files, agent.workspace(thread).folder)) show(line);
    show(describeTurn(result, process.stderr.columns), "dim");
  } catch (error) {
    answer.flush();
    if (signal.aborted) show("Cancelled.", "yellow");
    else show(`Error: ${messageOf(error).trim()}`, "red");
  } finally {
    input.onInterrupt = undefined;
  }
  return commands;
}
