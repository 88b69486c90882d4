interface Described {
  description: string;
}

const MIN_SIMILARITY = 0.5;
const MIN_SHARED_WORDS = 3;
// Each skill is compared only with a few others that share its rarest words, which keeps the work linear.
const RARE_WORDS_PER_SKILL = 6;
const SKILLS_PER_WORD = 8;
const stopWords = new Set(
  `a about an and any are as ask asked asks at be by do for from handle handles if in is it need needs not of on or other
  skill task tasks that the this to use used user users want wants when with you 用户 使用 时使 当用`.split(/\s+/),
);

/** English words, and pairs of characters for scripts that have no spaces. */
function wordsOf(description: string): Set<string> {
  const runs =
    description
      .slice(0, 1024)
      .toLowerCase()
      .match(/[\u3040-\u9fff]+|[^\P{L}\u3040-\u9fff]+|\d+/gu) ?? [];
  const words = runs.flatMap((run) =>
    /^[\u3040-\u9fff]/.test(run) ? [...run.slice(1)].map((character, index) => run[index] + character) : run,
  );
  return new Set(words.filter((word) => !stopWords.has(word)).map((word) => word.replace(/(?<=...)s$/, "")));
}

/** Each skill whose description is much like an earlier one's, with the closest such skill. */
export function overlaps<T extends Described>(skills: readonly T[]): [T, T][] {
  const all = skills.map((skill) => ({ skill, words: wordsOf(skill.description) }));
  const counts = new Map<string, number>();
  for (const { words } of all) for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  const countOf = (word: string): number => counts.get(word) ?? 1;
  // Boilerplate that a whole collection shares says little about any two of its skills.
  const weigh = (words: Iterable<string>): number =>
    [...words].reduce((sum, word) => sum + Math.min(1, 5 / countOf(word)), 0);

  const recent = new Map<string, { skill: T; words: Set<string>; weight: number }[]>();
  const pairs: [T, T][] = [];
  for (const { skill, words } of all) {
    const own = { skill, words, weight: weigh(words) };
    const rarest = [...words]
      .filter((word) => countOf(word) > 1)
      .sort((a, b) => countOf(a) - countOf(b) || (a < b ? -1 : 1))
      .slice(0, RARE_WORDS_PER_SKILL);
    let best: { other: T; score: number } | undefined;
    for (const other of new Set(rarest.flatMap((word) => recent.get(word) ?? []))) {
      const shared = [...words].filter((word) => other.words.has(word));
      if (shared.length < MIN_SHARED_WORDS && skill.description !== other.skill.description) continue;
      const common = weigh(shared);
      const score = common / (own.weight + other.weight - common);
      if (score >= (best?.score ?? MIN_SIMILARITY)) best = { other: other.skill, score };
    }
    if (best) pairs.push([skill, best.other]);
    for (const word of rarest) recent.set(word, [...(recent.get(word) ?? []), own].slice(-SKILLS_PER_WORD));
  }
  return pairs;
}
