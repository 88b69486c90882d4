// This file lets keyword search match a request in one script, such as Chinese, with skills that are written in
// English.

import { setTimeout } from "node:timers/promises";
import type { Skill } from "../catalog/skill.js";
import { type LexicalIndex, summaryOf } from "./lexical-index.js";
import { bestPlaces, dot, unit } from "./ranking.js";

/** Runs of letters that are not Latin. */
const NON_LATIN = /(?:(?!\p{sc=Latin})\p{L})+/gu;
const MAX_NON_LATIN_SHARE = 0.25;

const knownCatalogs = new WeakMap<readonly Skill[], boolean>();

/** Whether at most a tenth of the text is letters of other scripts. */
export function isLatin(text: string): boolean {
  const isAscii = Buffer.byteLength(text) === text.length;
  return isAscii || 10 * (text.match(NON_LATIN)?.join("").length ?? 0) <= text.length;
}

export function isMostlyLatin(skills: readonly Skill[]): boolean {
  if (!knownCatalogs.has(skills)) {
    const others = skills.filter(({ description }) => !isLatin(description));
    knownCatalogs.set(skills, others.length <= MAX_NON_LATIN_SHARE * skills.length);
  }
  return knownCatalogs.get(skills) as boolean;
}

const MAX_TRANSLATIONS_PER_WORD = 3;
const MIN_SIMILARITY = 0.3;
/** A true translation has a cosine of about this, and should count as the word itself would. */
const FULL_SIMILARITY = 0.55;
const MAX_TRANSLATED_TOKENS = 48;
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
    const runs = [...new Set(request.match(NON_LATIN))];
    const tokens = (await this.tokenVectors(runs)).flat().slice(0, MAX_TRANSLATED_TOKENS);
    return tokens.map(unit).map((token) => {
      const similarities = Float32Array.from(this.#entries, ({ vector }) => dot(token, vector));
      return bestPlaces(similarities, MAX_TRANSLATIONS_PER_WORD)
        .filter((at) => (similarities[at] as number) > MIN_SIMILARITY)
        .map((at) => ({
          word: this.#entries[at]?.word as string,
          weight: (similarities[at] as number) / FULL_SIMILARITY,
        }));
    });
  }
}

/**
 * Among English skills even the commonest Chinese word is rare, so at full weight the few skills that have any
 * Chinese would lead for every Chinese request.
 */
const NON_LATIN_WEIGHT = 0.3;

/** BM25 of the request's own words, and of the best translation of each. */
export function wordScores(
  index: LexicalIndex,
  skills: readonly Skill[],
  request: string,
  translations: Translations[] = [],
): Float32Array {
  const foreign = request.match(NON_LATIN)?.join(" ");
  if (!foreign) return index.scores(request);
  const scores = index.scores(request.replace(NON_LATIN, " "));
  const add = (more: Float32Array, weight: number): void => {
    for (let at = 0; at < scores.length; at++) (scores[at] as number) += weight * (more[at] as number);
  };
  add(index.scores(foreign), isMostlyLatin(skills) ? NON_LATIN_WEIGHT : 1);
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
