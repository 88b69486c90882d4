import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { CatalogView } from "../../catalog/view.js";
import { splitFileNames } from "../../context/attached-files.js";
import { slashName } from "../../thread/slash-command.js";
import { builtInNamed } from "../../tools/builtin/index.js";
import { estimateTokens, headOf } from "../../util/tokens.js";
import type { ThreadSecrets } from "./thread-secrets.js";
import type { UsedTools } from "./used-tools.js";

/** One request and what came of it, with no secrets. */
export interface Turn {
  prompt: string;
  /** The names of the attached files. */
  files?: string;
  /** `tool` is set where the call succeeded. */
  calls: { tool?: string; line: string }[];
  answer: string;
}

const ARGUMENT_TOKENS = 150;
const RESULT_TOKENS = 200;
const MIN_LINE_TOKENS_LENGTH = 60;

export function turnsOf(
  messages: BaseMessage[],
  { names }: UsedTools,
  catalog: CatalogView,
  secrets: ThreadSecrets,
): Turn[] {
  const callsOf = (message: BaseMessage): NonNullable<AIMessage["tool_calls"]> =>
    (AIMessage.isInstance(message) && message.tool_calls) || [];
  // All are learned first, and hidden before any cut, which could leave half of one.
  for (const [index, message] of messages.entries()) {
    secrets.learn(message.text, message.type === "human" ? messages[index - 1]?.text : "");
    for (const { args } of callsOf(message)) secrets.learn(JSON.stringify(args));
  }
  const clean = (text: string, tokens: number): string => headOf(secrets.redact(text), tokens);

  const turns: Turn[] = [];
  const argumentsOf = new Map<string | undefined, unknown>();
  for (const message of messages) {
    const turn = turns.at(-1);
    for (const { id, args } of callsOf(message)) argumentsOf.set(id, args);
    if (message.type === "human") {
      const text = secrets.redact(withoutSlashName(message.text, catalog));
      turns.push({ ...splitFileNames(text), calls: [], answer: "" });
    } else if (turn && message.type === "ai") turn.answer = secrets.redact(message.text);
    else if (turn && ToolMessage.isInstance(message) && !builtInNamed(message.name ?? "")?.managesSkills) {
      const tool = names.get(message);
      const args = clean(JSON.stringify(argumentsOf.get(message.tool_call_id) ?? {}), ARGUMENT_TOKENS);
      const line = `Tool ${tool ?? message.name} ${args} ${tool ? "gave" : "failed"}: ${clean(message.text, RESULT_TOKENS)}`;
      turn.calls.push({ tool, line });
    }
  }
  return turns;
}

/** `/name` would load the old skill in place of the draft. */
function withoutSlashName(text: string, catalog: CatalogView): string {
  const name = slashName(text, catalog);
  if (!name || !catalog.resolve(name)) return text;
  const rest = text.trim().slice(name.length + 1);
  return rest.trim() || text;
}

/** The turns as text of at most about `tokens`: long lines are cut first, and then the middle is left out. */
export function transcriptOf(turns: Turn[], tokens: number): string {
  const all = turns.flatMap(({ prompt, calls, answer }) => [
    `User: ${prompt}`,
    ...calls.map(({ line }) => line),
    `Assistant: ${answer}`,
  ]);
  const half = Math.max(1, Math.floor(tokens / MIN_LINE_TOKENS_LENGTH / 2));
  const lines = all.length > 2 * half ? [...all.slice(0, half), "[…]", ...all.slice(-half)] : all;
  const whole = lines.join("\n");
  return estimateTokens(whole) <= tokens ? whole : lines.map((line) => headOf(line, tokens / lines.length)).join("\n");
}
