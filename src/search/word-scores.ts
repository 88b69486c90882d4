import type { Skill } from "../catalog/skill.js";
import { isMostlyLatin, OTHER_SCRIPT } from "./alphabet.js";
import type { Translations } from "./glossary.js";
import type { LexicalIndex } from "./lexical-index.js";

/**
 * Among English skills even the commonest Chinese word is rare, so at full weight the few skills that have any
 * Chinese would lead for every Chinese request.
 */
const OTHER_SCRIPT_WEIGHT = 0.3;

/** BM25 of the request's own words, and of the best translation of each. */
export function wordScores(
  index: LexicalIndex,
  skills: readonly Skill[],
  request: string,
  translations: Translations[] = [],
): Float32Array {
  const foreign = request.match(OTHER_SCRIPT)?.join(" ");
  if (!foreign) return index.scores(request);
  const scores = index.scores(request.replace(OTHER_SCRIPT, " "));
  const add = (more: Float32Array, weight: number): void => {
    for (let at = 0; at < scores.length; at++) (scores[at] as number) += weight * (more[at] as number);
  };
  add(index.scores(foreign), isMostlyLatin(skills) ? OTHER_SCRIPT_WEIGHT : 1);
  for (const candidates of translations) {
    const best = new Float32Array(scores.length);
    for (const { word, weight } of candidates) {
      const found = index.scores(word);
      for (let at = 0; at < best.length; at++) best[at] = Math.max(best[at] as number, weight * (found[at] as number));
    }
    add(best, 1);
  }
  return scores;
}
