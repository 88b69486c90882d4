import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { plain, plainLine } from "../terminal/plain.js";
import { parseBlocks, renderBlocks } from "./markdown.js";
import { PROMPT, show } from "./status.js";

const RECENT_TURNS = 3;
const MAX_PROMPT_LINES = 6;

/** Shows the last turns of a resumed thread. They go to standard error, since they are not this run's answers. */
export function showRecap(messages: BaseMessage[]): void {
  const starts = messages.flatMap((message, index) => (message.type === "human" ? [index] : []));
  const earlier = starts.length - RECENT_TURNS;
  if (earlier > 0) show(`... ${earlier} earlier ${earlier === 1 ? "turn" : "turns"}`, "dim");
  let calls: string[] = [];
  const showCalls = (): void => {
    if (calls.length > 0) show(plainLine(`* ${[...new Set(calls)].join(", ")}`), "dim");
    calls = [];
  };
  for (const message of messages.slice(starts.at(-RECENT_TURNS) ?? 0)) {
    if (message.type !== "tool" && message.text.trim()) showCalls();
    if (message.type === "human") showPrompt(message.text);
    if (!AIMessage.isInstance(message)) continue;
    showAnswer(message.text);
    calls.push(...(message.tool_calls ?? []).map(({ name }) => name));
  }
  showCalls();
}

function showPrompt(text: string): void {
  const lines = plain(text).split(/\n+/);
  const hidden = lines.length - MAX_PROMPT_LINES;
  if (hidden > 1) lines.splice(MAX_PROMPT_LINES, hidden, `... ${hidden} more lines`);
  process.stderr.write(`\n${PROMPT}${lines.join("\n  ")}\n`);
}

function showAnswer(text: string): void {
  const { columns } = process.stderr;
  const answer = plain(text).trim();
  if (answer) process.stderr.write(`${columns ? renderBlocks(parseBlocks(answer), columns) : answer}\n`);
}
