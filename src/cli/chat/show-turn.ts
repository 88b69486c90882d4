import type { ApprovalRequest } from "../../adapters/graph/approvals.js";
import type { SkillAgent } from "../../adapters/graph/skill-agent.js";
import { pendingRequest, runTurn } from "../../adapters/graph/turn.js";
import type { AgentEvent } from "../../telemetry/events.js";
import type { Decision } from "../../tools/pipeline/pending-call.js";
import { messageOf } from "../../util/errors.js";
import { describeFiles } from "../terminal/question-line.js";
import { describeEvent, describeTurn } from "../terminal/turn-text.js";
import { type AnswerWriter, MarkdownWriter, PlainWriter } from "./answer-writer.js";
import { findAttachments } from "./attachments.js";
import type { LineInput } from "./line-input.js";
import { askDecisions } from "./questions.js";
import { show } from "./status.js";

/**
 * Runs one turn and shows it as it happens. With no message, it resumes a turn that is waiting. An error or a Ctrl-C
 * ends only this turn.
 */
export async function showTurn(
  agent: SkillAgent,
  thread: string,
  message: string | undefined,
  input: LineInput,
): Promise<void> {
  const answer: AnswerWriter = input.isTerminal && process.stdout.isTTY ? new MarkdownWriter() : new PlainWriter();
  const cancel = new AbortController();
  const { signal } = cancel;

  function onEvent(event: AgentEvent): void {
    const line = describeEvent(event);
    if (line === undefined) return;
    answer.flush();
    show(line, event.type === "tool_finished" || event.type === "notice" ? "yellow" : "dim");
  }

  input.onInterrupt = (): void => cancel.abort();
  try {
    const decide = (request: ApprovalRequest): Promise<Decision[] | undefined> => {
      answer.flush();
      return askDecisions(input, request);
    };
    const pending = message === undefined ? await pendingRequest(agent, thread) : undefined;
    const decisions = pending && (await decide(pending));
    if (message === undefined && !decisions) return;
    await agent.prepareModel(signal);
    signal.throwIfAborted();
    const onText = (text: string): void => answer.write(text);
    const result = await runTurn(agent, {
      thread,
      ...findAttachments(message ?? ""),
      decisions,
      decide,
      signal,
      onEvent,
      onText,
    });
    answer.flush();
    for (const line of describeFiles(result.files)) show(line);
    show(describeTurn(result), "dim");
  } catch (error) {
    answer.flush();
    if (signal.aborted) show("Cancelled.", "yellow");
    else show(`Error: ${messageOf(error).trim()}`, "red");
  } finally {
    input.onInterrupt = undefined;
  }
}
