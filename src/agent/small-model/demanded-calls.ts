// Left alone, a small model answers from memory, or stops after a look-up and makes up the rest. So it is made to call
// a tool until a result holds the answer. Because it then has no choice, each such call is checked before it stands.
import { isDeepStrictEqual } from "node:util";
import type { BaseMessage, ToolCall } from "@langchain/core/messages";
import type { JsonSchema } from "../../json-schema.js";
import { termsOf } from "../../search/terms.js";
import { headOf } from "../../tokens.js";
import { simpleSchema } from "../../tools/simple-schema.js";
import type { Tool } from "../../tools/tool.js";
import { builtInNames } from "../../tools/tool-names.js";
import type { AskModel } from "./ask.js";
import type { Focus } from "./focus.js";
import type { Turn } from "./turn.js";

const MAX_CALLS = 6;
const MAX_FAILURES = 2;
const RESULT_TOKENS = 400;
/** A longer value is text that the model composed, such as a query, and is not expected in the conversation. */
const MAX_VALUE_CHARACTERS = 30;
const DATE = /^\d{4}-\d\d-\d\d/;

type FinishedCall = Turn["calls"][number];

/** Whether the model's next reply must be a call. */
export async function isCallDue(
  { request, previous, calls: all }: Turn,
  focus: Focus,
  ask: AskModel,
): Promise<boolean> {
  const calls = all.filter(({ name }) => focus.tools.has(name));
  const last = calls.at(-1);
  if (!last || !focus.needsCall) return focus.needsCall;
  if (calls.length >= MAX_CALLS || wasRefused(last)) return false;
  if (hasFailed(last)) return calls.filter(hasFailed).length < MAX_FAILURES;
  if (focus.ownTools.length < 2) return false;
  if (isLookUp(last, calls, focus)) return true;
  const context =
    previous && focus.skills.some(({ name }) => name === previous.skill) ? ` (It follows: ${previous.request})` : "";
  const { contains_answer } = await ask({
    instructions:
      'You check whether data answers a question. Reply with JSON: {"contains_answer": true} or {"contains_answer": false}',
    question: `Data from ${last.name}: ${headOf(last.result.text, RESULT_TOKENS)}\n\nQuestion: ${request}${context}\n\nDoes the data state the answer to the question?`,
    fields: { contains_answer: { type: "boolean" } },
  });
  return contains_answer === false;
}

/** Whether the first result of a turn is a step on the way: another tool has failed without it, or takes one of its fields. */
function isLookUp(last: FinishedCall, calls: FinishedCall[], { tools, ownTools }: Focus): boolean {
  if (calls.some((call) => call.name !== last.name && !hasFailed(call))) return false;
  if (calls.some((call) => call.name !== last.name)) return true;
  const takenByOthers = ownTools.flatMap((name) =>
    name === last.name ? [] : parametersOf(tools.get(name) as Tool).required,
  );
  return takenByOthers.some((field) => !(field in last.args) && last.result.text.includes(`${field}":`));
}

function parametersOf(tool: Tool): { properties: Record<string, JsonSchema>; required: string[] } {
  return { properties: {}, required: [], ...simpleSchema(tool.parameters) };
}

/** Many tools report a failure as an ordinary result. */
function hasFailed({ result }: FinishedCall): boolean {
  return result.status === "error" || /^\W*error/i.test(result.text);
}

function wasRefused({ result }: FinishedCall): boolean {
  return /^Error: The (user|operator) /.test(result.text);
}

export function isRepeat({ name, args }: ToolCall, calls: ToolCall[]): boolean {
  return calls.some((call) => call.name === name && isDeepStrictEqual(call.args, args));
}

/** A tool that may change something runs at most once in a turn on demand, and only for a request that calls for it. */
export async function isUnwanted(
  call: ToolCall,
  tool: Tool,
  { request, previous, calls }: Turn,
  ask: AskModel,
): Promise<boolean> {
  if (tool.readOnly) return false;
  if (calls.some((earlier) => earlier.name === call.name && !hasFailed(earlier))) return true;
  const { verdict } = await ask({
    instructions:
      'You check a tool call before it runs. Reply with JSON: {"verdict": "run"} if it only looks something up, or does what the user asked for. ' +
      'Reply {"verdict": "stop"} if it changes or sends something that the user did not ask for.',
    question: `${previous ? `Earlier request: ${previous.request}\n` : ""}Request: ${request}\n\nTool: ${call.name}: ${builtInNames.includes(tool.id) ? headOf(JSON.stringify(call.args), RESULT_TOKENS) : tool.description}`,
    fields: { verdict: { type: "string", enum: ["run", "stop"] } },
  });
  return verdict !== "run";
}

/** The names of the call's required arguments, if the model has made all of them up. */
export async function inventedArguments(
  call: ToolCall,
  tool: Tool,
  history: BaseMessage[],
  { request }: Turn,
  ask: AskModel,
): Promise<string[]> {
  if (builtInNames.includes(tool.id)) return [];
  const { properties, required } = parametersOf(tool);
  const known = new Set(history.flatMap((message) => termsOf(message.text)));
  const values = required.map((name) => ({ name, text: String(call.args[name]) }));
  const mayBeDerived = ({ name, text }: (typeof values)[number]): boolean =>
    !["string", "number"].includes(typeof call.args[name]) ||
    properties[name]?.enum !== undefined ||
    text.length > MAX_VALUE_CHARACTERS ||
    DATE.test(text);
  if (values.some((value) => mayBeDerived(value) || termsOf(value.text).some((term) => known.has(term)))) return [];
  // The value may still be a translation of what the user wrote, or its code.
  for (const { name, text } of values) {
    const { mentioned } = await ask({
      instructions:
        'You check whether a message gives a piece of information. Reply with JSON: {"mentioned": true} or {"mentioned": false}',
      question: `Message: ${request}\n\nDoes the message mention the ${name} "${text}", in any language or form?`,
      fields: { mentioned: { type: "boolean" } },
    });
    if (mentioned !== false) return [];
  }
  return required;
}
