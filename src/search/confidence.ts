import type { Skill } from "../catalog/skill.js";
import { type LexicalIndex, rarity, summaryOf } from "./lexical-index.js";
import { bestPlaces } from "./ranking.js";
import { requestWords } from "./request-words.js";
import { termsOf } from "./terms.js";

/** The best skill must beat this multiple of the second's score… */
const RIVAL_FACTOR = 1.3;
/** …by this much, where 1 is the most that a word found in one skill alone can add. */
const LEAD = 1.3;
/** A request this short cannot gather that lead, so it is enough that half of it is what the skill says it is for. */
const FEW_WORDS = 4;
/** Among more skills than this, one of them has those few words by chance too often. */
const FEW_SKILLS = 20;
const FEW_WORDS_RIVAL_FACTOR = 1.5;

/** The skill that a request is surely for. `skills` are those of the index. */
export function sureSkill(request: string, index: LexicalIndex, skills: readonly Skill[]): Skill | undefined {
  const leader = (query: string, rivalFactor: number, lead: number): Skill | undefined => {
    const scores = index.scores(query);
    const [best = -1, second = -1] = bestPlaces(scores, 2);
    const margin = (scores[best] ?? 0) - rivalFactor * (scores[second] ?? 0);
    return margin > lead * rarity(1, skills.length) ? skills[best] : undefined;
  };
  const clear = leader(request, RIVAL_FACTOR, LEAD);
  if (clear || skills.length > FEW_SKILLS) return clear;

  const words = requestWords(request);
  const skill = words.length <= FEW_WORDS ? leader(words.join(" "), FEW_WORDS_RIVAL_FACTOR, 0) : undefined;
  if (!skill) return undefined;
  const purpose = new Set(termsOf(`${skill.name} ${summaryOf(skill)}`));
  const named = words.filter((word) => termsOf(word).every((term) => purpose.has(term)));
  return 2 * named.length >= words.length ? skill : undefined;
}
