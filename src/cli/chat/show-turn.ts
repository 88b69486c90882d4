import type { SkillAgent } from "../../agent/skill-agent.js";
import { runTurn } from "../../agent/turn.js";
import { messageOf } from "../../errors.js";
import type { AgentEvent } from "../../events.js";
import { describeEvent } from "../terminal/event-line.js";
import { describeTurn } from "../terminal/turn-line.js";
import { type AnswerWriter, MarkdownWriter, PlainWriter } from "./answer-writer.js";
import type { LineInput } from "./line-input.js";
import { show } from "./status.js";

/** Runs one turn and shows it as it happens. A failure or a Ctrl-C is shown too, and ends only this turn. */
export async function showTurn(agent: SkillAgent, thread: string, prompt: string, input: LineInput): Promise<void> {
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
    await agent.prepareModel(signal);
    signal.throwIfAborted();
    const result = await runTurn(agent, { thread, prompt, signal, onEvent, onText: (text) => answer.write(text) });
    answer.flush();
    show(describeTurn(result), "dim");
  } catch (error) {
    answer.flush();
    if (signal.aborted) show("Cancelled.", "yellow");
    else show(`Error: ${messageOf(error).trim()}`, "red");
  } finally {
    input.onInterrupt = undefined;
  }
}
