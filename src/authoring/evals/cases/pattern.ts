import { runInNewContext } from "node:vm";
import { SkillgateError } from "../../../util/errors.js";

const MAX_MATCH_SECONDS = 2;

/** Without `u`, `\p{Script=Han}` is plain letters. With it, a needless escape such as `\-` is an error. */
export function regExpOf(source: string): RegExp {
  return new RegExp(source, /\\[pPu]\{/.test(source) ? "iu" : "i");
}

/** Stops a match that backtracks without end, during which not even Ctrl-C would be heard. */
export function inTime(pattern: string, match: () => boolean): boolean {
  try {
    return runInNewContext("match()", { match }, { timeout: MAX_MATCH_SECONDS * 1000 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new SkillgateError(`Matching ${pattern} took more than ${MAX_MATCH_SECONDS} s. Make the pattern simpler.`);
  }
}
