import type { Skill } from "../catalog/skill.js";
import { inverseDocumentFrequency, type LexicalIndex, summaryOf } from "./lexical-index.js";
import { bestPlaces } from "./ranking.js";
import { requestWords } from "./request-words.js";
import { termsOf } from "./terms.js";

/** The best skill's score must exceed this multiple of the runner-up's by MIN_LEAD. */
const RUNNER_UP_FACTOR = 1.3;
/** The unit is the most that a word which only one skill has can add to a score. */
const MIN_LEAD = 1.3;
/** A request this short cannot reach that lead, so it is enough that the skill's summary has half of its words. */
const SHORT_REQUEST_WORDS = 4;
/** In a larger catalog, some skill would too often have those few words by chance. */
const SMALL_CATALOG_SKILLS = 20;
const SHORT_REQUEST_RUNNER_UP_FACTOR = 1.5;

/** The skill that a request is clearly for, if there is one. `skills` must be the ones in the index, in its order. */
export function sureSkill(request: string, index: LexicalIndex, skills: readonly Skill[]): Skill | undefined {
  const leader = (query: string, runnerUpFactor: number, lead: number): Skill | undefined => {
    const scores = index.scores(query);
    const [best = -1, second = -1] = bestPlaces(scores, 2);
    const margin = (scores[best] ?? 0) - runnerUpFactor * (scores[second] ?? 0);
    return margin > lead * inverseDocumentFrequency(1, skills.length) ? skills[best] : undefined;
  };
  const clear = leader(request, RUNNER_UP_FACTOR, MIN_LEAD);
  if (clear || skills.length > SMALL_CATALOG_SKILLS) return clear;

  const words = requestWords(request);
  const skill =
    words.length <= SHORT_REQUEST_WORDS ? leader(words.join(" "), SHORT_REQUEST_RUNNER_UP_FACTOR, 0) : undefined;
  if (!skill) return undefined;
  const purpose = new Set(termsOf(`${skill.name} ${summaryOf(skill)}`));
  const named = words.filter((word) => termsOf(word).every((term) => purpose.has(term)));
  return 2 * named.length >= words.length ? skill : undefined;
}
