import { headOf } from "../../util/tokens.js";
import { metadataOf } from "../message-metadata.js";
import type { AskModel } from "./ask.js";
import type { Focus } from "./focus.js";
import { type FinishedCall, hasFailed, type Turn } from "./turn.js";

const MAX_CALLS = 6;
const MAX_FAILURES = 2;
const RESULT_TOKENS = 400;

/**
 * Whether the model's next reply must be a call. Left alone, a small model answers from memory, or stops after a look-up
 * and makes up the rest. So a call is due until a result holds the answer.
 */
export async function isCallDue(turn: Turn, focus: Focus, ask: AskModel): Promise<boolean> {
  if (!focus.needsCall) return false;
  const calls = turn.calls.filter(({ name }) => focus.tools.has(name));
  const last = calls.at(-1);
  if (!last) return true;
  if (calls.length >= MAX_CALLS || calls.some(({ result }) => metadataOf(result).isFinal)) return false;
  if (hasFailed(last)) return calls.filter(hasFailed).length < MAX_FAILURES;
  if (focus.ownTools.length < 2) return false;
  return isLookUp(last, calls, focus) || !(await holdsAnswer(last, turn, focus, ask));
}

/**
 * Whether a turn's first result is only a step on the way. It is if another tool has failed without it, or if it has a
 * JSON field that another tool takes, as `{"sku": "A-1"}` has for `get_stock({ sku })`.
 */
function isLookUp(last: FinishedCall, calls: FinishedCall[], { tools, ownTools }: Focus): boolean {
  const others = calls.filter(({ name }) => name !== last.name);
  if (others.length > 0) return others.every(hasFailed);
  const fields = ownTools.flatMap((name) =>
    name === last.name ? [] : [tools.get(name)?.parameters.required ?? []].flat(),
  );
  return fields.some((field) => !(String(field) in last.args) && last.result.text.includes(`${field}":`));
}

async function holdsAnswer(
  { name, result }: FinishedCall,
  { request, previous }: Turn,
  { skills }: Focus,
  ask: AskModel,
): Promise<boolean> {
  const isFollowUp = previous?.request && skills.some((skill) => skill.name === previous.skill);
  const question = isFollowUp ? `${request} (It follows: ${previous.request})` : request;
  const { contains_answer } = await ask({
    instructions:
      'You check whether data answers a question. Reply with JSON: {"contains_answer": true} or {"contains_answer": false}',
    question: `Data from ${name}: ${headOf(result.text, RESULT_TOKENS)}\n\nQuestion: ${question}\n\nDoes the data state the answer to the question?`,
    fields: { contains_answer: { type: "boolean" } },
  });
  return contains_answer !== false;
}
