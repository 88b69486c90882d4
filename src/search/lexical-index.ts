import type { Skill } from "../catalog/skill.js";
import { chunksOf, termsOf } from "./terms.js";

const MAX_BODY_CHARACTERS = 8000;
/** k1 sets how quickly repeats of a term stop counting, and b how much a long field is discounted. */
const BM25_K1 = 2;
const BM25_B = 0.75;
/** The weights of the four fields: the name; the description, triggers and tags; the tool names; and the body. */
const FIELD_WEIGHTS = [3, 2, 1, 0.5];

export type ToolNames = (skill: Skill) => string[];

/** The skills that hold term `t`, and its weight in each, lie from `starts[t]` to `starts[t + 1]`. */
interface Postings {
  starts: Uint32Array;
  skills: Uint32Array;
  weights: Float32Array;
}

/** A keyword index that scores with BM25F. Each skill's text is analysed once, so a change to the catalog is cheap. */
export class LexicalIndex {
  readonly #termIds = new Map<string, number>();
  readonly #chunkTerms = new Map<string, number[]>();
  readonly #analysed = new WeakMap<Skill, { toolNames: string; fields: Uint32Array[] }>();
  #postings: Postings = invert([], 0);
  #size = 0;

  constructor(private readonly knownToolNames?: ToolNames) {}

  update(skills: readonly Skill[]): void {
    const documents = skills.map((skill) => this.#fieldsOf(skill));
    this.#chunkTerms.clear();
    this.#postings = invert(documents, this.#termIds.size);
    this.#size = skills.length;
  }

  /** A score for each skill of the last update, in its order: 0 where it shares no term with the query. */
  scores(query: string): Float32Array {
    const { starts, skills, weights } = this.#postings;
    const scores = new Float32Array(this.#size);
    for (const term of new Set(termsOf(query))) {
      const id = this.#termIds.get(term);
      if (id === undefined) continue;
      const [start, end] = [starts[id] as number, starts[id + 1] as number];
      const idf = inverseDocumentFrequency(end - start, this.#size);
      for (let at = start; at < end; at++) (scores[skills[at] as number] as number) += idf * (weights[at] as number);
    }
    return scores;
  }

  #fieldsOf(skill: Skill): Uint32Array[] {
    const toolNames = [
      ...new Set([
        ...skill.includeTools,
        ...Object.entries(skill.servers).flatMap(([name, server]) => [name, ...(server.includeTools ?? [])]),
        ...(this.knownToolNames?.(skill) ?? []),
      ]),
    ].join(" ");
    const known = this.#analysed.get(skill);
    if (known?.toolNames === toolNames) return known.fields;
    const fields = [skill.name, summaryOf(skill), toolNames, skill.body.slice(0, MAX_BODY_CHARACTERS)].map((text) =>
      this.#ids(text),
    );
    this.#analysed.set(skill, { toolNames, fields });
    return fields;
  }

  #ids(text: string): Uint32Array {
    const ids: number[] = [];
    for (const chunk of chunksOf(text)) {
      let known = this.#chunkTerms.get(chunk);
      if (!known) {
        known = termsOf(chunk).map((term) => this.#id(term));
        this.#chunkTerms.set(chunk, known);
      }
      for (const id of known) ids.push(id);
    }
    return new Uint32Array(ids);
  }

  #id(term: string): number {
    if (!this.#termIds.has(term)) this.#termIds.set(term, this.#termIds.size);
    return this.#termIds.get(term) as number;
  }
}

/** What a skill says it is for. */
export function summaryOf({ description, whenToUse, tags }: Skill): string {
  return [description, whenToUse, ...tags].join(" ");
}

/** The weight that BM25 gives a term: the fewer skills have it, the higher. */
export function inverseDocumentFrequency(skillsWithTerm: number, skillCount: number): number {
  return Math.log(1 + (skillCount - skillsWithTerm + 0.5) / (skillsWithTerm + 0.5));
}

/** A counting sort by term: one pass to size each term's list, and one to fill it. */
function invert(documents: Uint32Array[][], termCount: number): Postings {
  const starts = new Uint32Array(termCount + 1);
  const lastSeenIn = new Int32Array(termCount).fill(-1);
  documents.forEach((fields, skill) => {
    for (const terms of fields) {
      for (const term of terms) {
        if (lastSeenIn[term] !== skill) (starts[term + 1] as number)++;
        lastSeenIn[term] = skill;
      }
    }
  });
  for (let term = 0; term < termCount; term++) (starts[term + 1] as number) += starts[term] as number;

  const skills = new Uint32Array(starts[termCount] as number);
  const counts = new Float32Array(skills.length);
  const ends = starts.slice();
  const meanLengths = FIELD_WEIGHTS.map((_, field) =>
    meanLength(documents.map((fields) => fields[field]?.length ?? 0)),
  );
  lastSeenIn.fill(-1);
  documents.forEach((fields, skill) => {
    fields.forEach((terms, field) => {
      const length = 1 - BM25_B + (BM25_B * terms.length) / (meanLengths[field] as number);
      const weight = (FIELD_WEIGHTS[field] as number) / length;
      for (const term of terms) {
        if (lastSeenIn[term] !== skill) skills[(ends[term] as number)++] = skill;
        lastSeenIn[term] = skill;
        (counts[(ends[term] as number) - 1] as number) += weight;
      }
    });
  });
  for (let at = 0; at < counts.length; at++) counts[at] = (counts[at] as number) / (BM25_K1 + (counts[at] as number));
  return { starts, skills, weights: counts };
}

/** The mean length of a field, over the skills that have it. */
function meanLength(lengths: number[]): number {
  const filled = lengths.filter(Boolean);
  return filled.reduce((sum, length) => sum + length, 0) / filled.length || 1;
}
