import { distance } from "fastest-levenshtein";
import { describeIssues } from "../../../config/settings.js";
import { SkillgateError } from "../../../util/errors.js";
import { isRecord } from "../../../util/json.js";
import { caseSchema, type EvalCase, kinds, turnSchema } from "./schema.js";

/** What published files call our keys. */
const aliases = new Map([
  ["query", "prompt"],
  ["expectations", "assertions"],
  ["expected_behavior", "assertions"],
  ["eval_id", "id"],
]);
const labels = /^([$_].*|(eval_)?name|title|description|notes?|comment|tags|category|lang(uage)?|skills?|skill_name)$/;
// Other runners' keys that only look like slips for ours.
const lookAlikes = /^expected_(tools|files|outputs)$/;

/** Reads a case as we or other authors write it. `id` is for one that has none. */
export function parseCase(written: unknown, id: string): EvalCase {
  const notes: string[] = [];
  if (!isRecord(written)) throw new SkillgateError("A case must be an object with a prompt.");
  const fields = inOurWords(written, Object.keys(caseSchema.shape), notes);
  if (Array.isArray(fields.turns)) {
    fields.turns = fields.turns.map((turn) =>
      isRecord(turn) ? inOurWords(turn, Object.keys(turnSchema.shape), notes) : { prompt: turn },
    );
  }
  if (typeof fields.kind === "string") fields.kind = fields.kind.trim().toLowerCase();
  if (typeof fields.kind === "string" && !nearMiss(fields.kind, kinds)) {
    notes.push(`The kind "${fields.kind}" is none of ${kinds.join(", ")}, so it counts as standard.`);
    delete fields.kind;
  }
  const parsed = caseSchema.safeParse({ id, ...fields });
  if (!parsed.success) throw new SkillgateError(describeIssues(parsed.error));
  const { prompt, ...rest } = parsed.data;
  const turns = [...(prompt ? [turnSchema.parse({ prompt })] : []), ...rest.turns];
  if (turns.length === 0) throw new SkillgateError('It has no "prompt" and no "turns".');
  return { ...rest, turns, notes };
}

/** The one of our keys that this may be a slip for. */
export function nearMiss(key: string, ours: readonly string[]): string | undefined {
  const bare = (word: string): string =>
    word
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[\s_-]/g, "");
  return ours.find((own) => distance(bare(key), bare(own)) <= (own.length > 6 ? 2 : own.length > 2 ? 1 : 0));
}

function inOurWords(written: Record<string, unknown>, ours: string[], notes: string[]): Record<string, unknown> {
  const fields: Record<string, unknown> = {};
  for (const [given, value] of Object.entries(written)) {
    const key = aliases.get(given) ?? given;
    if (value === null) continue;
    if (key === "assertions") fields[key] = [fields[key] ?? [], value].flat().map(assertionText);
    else if (key === "expected_output") fields[key] = typeof value === "string" ? value : JSON.stringify(value);
    else if (ours.includes(key)) fields[key] = written[key] ?? value;
    else if (!labels.test(key)) {
      const meant = !lookAlikes.test(key) && nearMiss(key, Object.keys(caseSchema.shape));
      if (meant === key) throw new SkillgateError(`"${key}" belongs to the case, not to a turn.`);
      if (meant) throw new SkillgateError(`Unknown key "${key}". Did you mean "${meant}"?`);
      notes.push(`The key "${key}" is not one of ours, and was passed over.`);
    }
  }
  return fields;
}

/** An object of any other shape, such as `{ type: "contains", value }`, goes to the judge whole. */
function assertionText(assertion: unknown): unknown {
  if (!isRecord(assertion)) return assertion;
  const { id: _id, name: _name, ...rest } = assertion;
  const values = Object.values(rest);
  return values.length === 1 && typeof (rest.text ?? rest.description) === "string"
    ? values[0]
    : JSON.stringify(assertion);
}
