import { setTimeout } from "node:timers/promises";
import type { Skill } from "../catalog/skill.js";
import { OTHER_SCRIPT } from "./alphabet.js";
import { summaryOf } from "./lexical-index.js";
import { bestPlaces } from "./ranking.js";
import { dot, unit } from "./vectors.js";

const TRANSLATIONS = 3;
const LEAST_SIMILARITY = 0.3;
/** A true translation has a cosine of about this, and should count as the word itself would. */
const FULL_SIMILARITY = 0.55;
const MOST_TOKENS = 48;
const SKILLS_PER_TICK = 100;

/** The words that one word of a request may mean. */
export type Translations = { word: string; weight: number }[];

/**
 * Translates a request, word by word, into the catalog's English words, so that BM25 works across languages.
 * In a multilingual model's table of tokens, a word lies nearest to its translations.
 */
export class Glossary {
  readonly #learned = new WeakSet<Skill>();
  readonly #seen = new Set<string>();
  readonly #entries: { word: string; vector: Float32Array }[] = [];

  constructor(private readonly tokenVectors: (texts: string[]) => Promise<Float32Array[][]>) {}

  async learn(skills: readonly Skill[]): Promise<void> {
    const unknown = skills.filter((skill) => !this.#learned.has(skill));
    for (let start = 0; start < unknown.length; start += SKILLS_PER_TICK) {
      await setTimeout(0, undefined, { ref: false });
      const batch = unknown.slice(start, start + SKILLS_PER_TICK);
      const text = batch.map((skill) => `${skill.name} ${summaryOf(skill)}`).join(" ");
      const words = [...new Set(text.toLowerCase().match(/[a-z]{3,}/g))].filter((word) => !this.#seen.has(word));
      const vectors = words.length ? await this.tokenVectors(words) : [];
      words.forEach((word, at) => {
        this.#seen.add(word);
        const [vector, ...more] = vectors[at] ?? [];
        // The pieces of a rarer word say little of its meaning.
        if (vector && !more.length) this.#entries.push({ word, vector: unit(vector) });
      });
      for (const skill of batch) this.#learned.add(skill);
    }
  }

  async translate(request: string): Promise<Translations[]> {
    const runs = [...new Set(request.match(OTHER_SCRIPT))];
    const tokens = (await this.tokenVectors(runs)).flat().slice(0, MOST_TOKENS);
    return tokens.map(unit).map((token) => {
      const similarities = Float32Array.from(this.#entries, ({ vector }) => dot(token, vector));
      return bestPlaces(similarities, TRANSLATIONS)
        .filter((at) => (similarities[at] as number) > LEAST_SIMILARITY)
        .map((at) => ({
          word: this.#entries[at]?.word as string,
          weight: (similarities[at] as number) / FULL_SIMILARITY,
        }));
    });
  }
}
