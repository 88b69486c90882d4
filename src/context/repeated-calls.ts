import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { isRecord } from "../util/json.js";
import { withNote } from "./message-metadata.js";

/** After this many rounds in a row that bring nothing new, the model is told so. */
const WARN_AFTER = 2;
const STOP_AFTER = 5;

const WARNING =
  "You have made this same call before, with the same result. Do something else, or tell the user what is in the way.";

/**
 * Finds a model that is going round in circles: every call of a round, with its result, was already made in this turn.
 * `history` must be repaired, so that each call is followed by its result.
 */
export function checkRepeats(history: BaseMessage[]): { history: BaseMessage[]; isStuck: boolean } {
  const warned = [...history];
  const seen = new Set<string>();
  let repeats = 0;
  for (let index = history.findLastIndex(({ type }) => type === "human") + 1; index < history.length; index++) {
    const reply = history[index];
    const calls = (AIMessage.isInstance(reply) && reply.tool_calls) || [];
    if (calls.length === 0) continue;
    const known = seen.size;
    for (const { name, args } of calls)
      seen.add(`${name} ${JSON.stringify(args, withSortedKeys)} ${history[++index]?.text}`);
    repeats = seen.size > known ? 0 : repeats + 1;
    if (repeats >= WARN_AFTER) warned[index] = withNote(history[index] as BaseMessage, WARNING);
  }
  return { history: warned, isStuck: repeats >= STOP_AFTER };
}

/** A model may write the same arguments in any order. */
function withSortedKeys(_key: string, value: unknown): unknown {
  return isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}
