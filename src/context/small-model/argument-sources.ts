import type { BaseMessage, ToolCall } from "@langchain/core/messages";
import { termsOf } from "../../search/terms.js";
import type { Tool } from "../../tools/tool.js";
import type { JsonSchema } from "../../util/json-schema.js";
import { simpleSchema } from "../simple-schema.js";
import type { AskModel } from "./ask.js";
import type { Focus } from "./focus.js";
import type { Turn } from "./turn.js";

/** A value with more words is text that the model composed, such as a query, and is not expected in the conversation. */
const MAX_COPIED_WORDS = 4;
const DATE = /^(?<year>\d{4})-\d\d-\d\d/;

interface Context {
  turn: Turn;
  history: BaseMessage[];
  focus: Focus;
  ask: AskModel;
}

/**
 * Finds the arguments that a small model has made up. Optional ones are left out of the call. Required ones are named
 * in `invented`, but only if no required argument has a source, since one that has suggests that the rest were derived.
 */
export async function checkSources(
  call: ToolCall,
  tool: Tool,
  context: Context,
): Promise<{ call: ToolCall; invented: string[] }> {
  if (tool.isBuiltIn) return { call, invented: [] };
  const { history, focus } = context;
  const { properties, required = [] } = simpleSchema(tool.parameters) as {
    properties: Record<string, JsonSchema>;
    required?: string[];
  };
  // The model's own earlier words are no source.
  const known = new Set(history.flatMap(({ type, text }) => (type === "ai" ? [] : termsOf(text))));
  const isInConversation = (name: string): boolean => termsOf(String(call.args[name])).some((term) => known.has(term));
  const isSuspect = (name: string): boolean =>
    !properties[name]?.enum && isCopied(call.args[name]) && !isInConversation(name);

  const suspects = required.some(isInConversation) ? [] : required.filter(isSuspect);
  if (suspects.length > 0 && !(await isAnyMentioned(suspects, call, context))) return { call, invented: suspects };

  const args = { ...call.args };
  for (const [name, value] of Object.entries(call.args)) {
    // A number is often a limit that the model may choose, and the instructions may name a value to use.
    const isFree =
      required.includes(name) || typeof value !== "string" || focus.skills.some(({ body }) => body.includes(value));
    if (!isFree && isSuspect(name) && !(await isAnyMentioned([name], call, context))) delete args[name];
  }
  return { call: { ...call, args }, invented: [] };
}

/** Whether this is the kind of value that is copied from somewhere. A recent date may be worked out, as from "tomorrow". */
function isCopied(value: unknown): boolean {
  if (typeof value !== "string") return typeof value === "number";
  const isRecentDate = Math.abs(Number(DATE.exec(value)?.groups?.year) - new Date().getFullYear()) <= 1;
  return !isRecentDate && value.split(/\s+/).length <= MAX_COPIED_WORDS;
}

/** A value that is not in the conversation may still be a translation of what the user wrote, or its code. */
async function isAnyMentioned(
  names: string[],
  { args }: ToolCall,
  { turn: { request, previous }, ask }: Context,
): Promise<boolean> {
  const message = previous?.isLatest && previous.request ? `${previous.request}\n${request}` : request;
  for (const name of names) {
    const { mentioned } = await ask({
      instructions:
        'You check whether a message gives a piece of information. Reply with JSON: {"mentioned": true} or {"mentioned": false}',
      question: `Message: ${message}\n\nDoes the message mention the ${name} "${args[name]}", in any language or form?`,
      fields: { mentioned: { type: "boolean" } },
    });
    if (mentioned !== false) return true;
  }
  return false;
}
