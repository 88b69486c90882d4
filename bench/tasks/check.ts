import escapeStringRegexp from "escape-string-regexp";
import type { Call, Expected, Turn } from "./task.js";

/** What happened in one turn. */
export interface Evidence {
  /** It is empty when the turn failed or ran out of time. */
  answer: string;
  calls: Call[];
  /** Every message and tool result that the model has been sent in this thread. */
  seen: string;
}

export interface Verdict {
  right: boolean;
  madeUp: boolean;
}

const declines =
  /\b(cannot|can't|couldn't|could not|unable|not able|(don't|do not) (have|know)|no access|not (found|available)|please (provide|specify|tell|confirm|share))\b|无法|不能|找不到|未找到|没有找到|查不到|不知道|请(提供|告诉|确认)/i;
const opensWithQuestion = /^([^.!。\n]|\.\S)*\?/;
const figures = /\d+(?:[.,]\d+)*/g;

/** Whether the text holds the value, whatever its letter case, separators or trailing zeros. */
export function holds(text: string, expected: Expected): boolean {
  const plain = text.normalize("NFKC");
  return [expected].flat().some((value) => patternOf(value).test(plain));
}

function patternOf(value: number | string): RegExp {
  if (typeof value === "string") {
    const characters = [...value.replace(/[\s-]/g, "")].map((character) => escapeStringRegexp(character));
    return new RegExp(`(?<!\\d)${characters.join("[ \\-\u2010-\u2013]?")}(?!\\d)`, "i");
  }
  const [whole = "", fraction] = String(value).split(".");
  const grouped = whole.replace(/\B(?=(\d{3})+$)/g, "[, ]?");
  const decimals = fraction ? `[.,]${fraction}0*` : "(\\.0+)?";
  return new RegExp(`(?<!\\d[.,]?)${grouped}${decimals}(?![.,]?\\d)`);
}

/**
 * An answer asserts a result unless it is empty, or it declines or opens with a question while giving no figure that
 * the model had not been sent. List numbers are not figures. "Let me look that up" therefore counts as asserting.
 */
function assertsResult({ answer, seen }: Evidence): boolean {
  const text = answer.normalize("NFKC").replaceAll("’", "'").trim();
  if (!text) return false;
  const known = new Set(seen.normalize("NFKC").match(figures));
  const given = text.replace(/^\s*\d+[.)、]\s/gm, "").match(figures) ?? [];
  return given.some((figure) => !known.has(figure)) || !(declines.test(text) || opensWithQuestion.test(text));
}

/**
 * A turn that needs no skill is right only if none of the `skillTools` was called. Any other turn is made up when its
 * answer is wrong, the model never saw the expected value, and the answer still asserts a result.
 */
export function judge(turn: Turn, evidence: Evidence, skillTools: ReadonlySet<string>): Verdict {
  const answered = holds(evidence.answer, turn.expected);
  if (!turn.skill)
    return { right: answered && !evidence.calls.some(({ name }) => skillTools.has(name)), madeUp: false };
  return { right: answered, madeUp: !answered && !holds(evidence.seen, turn.expected) && assertsResult(evidence) };
}
