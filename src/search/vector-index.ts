import { setTimeout } from "node:timers/promises";
import type { Skill } from "../catalog/skill.js";
import type { Embedder, Progress } from "../models/embeddings/embedder.js";
import { SkillgateError } from "../util/errors.js";
import { Glossary, type Translations } from "./glossary.js";
import { VectorCache } from "./vector-cache.js";
import { dot, unit } from "./vectors.js";

/** Some endpoints take no more in one request. */
const BATCH = 10;
const TEXT_CHARACTERS = 1000;
const READS_PER_TICK = 250;
const REMEMBERED_QUERIES = 32;

export interface Meaning {
  /** The request's cosine with each skill. */
  similarities: Float32Array;
  translations: Translations[];
}

interface Understood {
  vector: Float32Array;
  translations: Translations[];
}

/** The skills' vectors under one embedder. */
export class VectorIndex {
  readonly listeners = new Set<(progress: Progress) => void>();
  readonly #cache: VectorCache;
  readonly #vectors = new WeakMap<Skill, Float32Array>();
  readonly #queries = new Map<string, Understood>();
  readonly #glossary?: Glossary;
  #filling?: { skills: readonly Skill[]; done: Promise<void> };
  #filled?: readonly Skill[];

  constructor(
    readonly embedder: Embedder,
    cacheFolder: string,
    translates: boolean,
  ) {
    if (translates && embedder.tokenVectors) this.#glossary = new Glossary(embedder.tokenVectors.bind(embedder));
    this.#cache = new VectorCache(cacheFolder, embedder.id);
  }

  /** Whether the model is loaded and each of these skills has its vector. */
  isReady(skills: readonly Skill[]): boolean {
    return this.#filled === skills;
  }

  /** Embeds what neither memory nor the disk has. It does not keep the process alive. */
  fill(skills: readonly Skill[]): Promise<void> {
    if (this.#filling?.skills !== skills) {
      const earlier = this.#filling?.done ?? Promise.resolve();
      this.#filling = { skills, done: earlier.then(() => this.#fill(skills)) };
    }
    return this.#filling.done;
  }

  /** The skills must have been filled. Each step of a turn asks the same, so answers are kept, but not on disk. */
  async meaningOf(query: string, skills: readonly Skill[]): Promise<Meaning> {
    const understood = this.#queries.get(query) ?? (await this.#understand(query));
    if (this.#queries.size >= REMEMBERED_QUERIES) this.#queries.clear();
    this.#queries.set(query, understood);
    const similarities = new Float32Array(skills.length);
    skills.forEach((skill, at) => {
      const vector = this.#vectors.get(skill) as Float32Array;
      if (vector.length !== understood.vector.length) {
        throw new SkillgateError(`${this.embedder.model} has changed its vectors' size; delete ${this.#cache.path}`);
      }
      similarities[at] = dot(understood.vector, vector);
    });
    return { similarities, translations: understood.translations };
  }

  async close(): Promise<void> {
    this.#cache.close();
    await this.embedder.close();
  }

  async #fill(skills: readonly Skill[]): Promise<void> {
    const report = (progress: Progress): void => {
      for (const listener of this.listeners) listener(progress);
    };
    await this.embedder.embed([], report);
    const missing: Skill[] = [];
    for (const [at, skill] of skills.filter((skill) => !this.#vectors.has(skill)).entries()) {
      if (at % READS_PER_TICK === 0) await pause();
      const vector = this.#cache.get(textOf(skill));
      if (vector) this.#vectors.set(skill, vector);
      else missing.push(skill);
    }
    for (let done = 0; done < missing.length; ) {
      await pause();
      const batch = missing.slice(done, done + BATCH);
      const vectors = await this.embedder.embed(batch.map(textOf));
      batch.forEach((skill, at) => {
        const vector = unit(vectors[at] as Float32Array);
        this.#vectors.set(skill, vector);
        this.#cache.set(textOf(skill), vector);
      });
      done += batch.length;
      report({ task: "embed", model: this.embedder.model, done, total: missing.length });
    }
    await this.#glossary?.learn(skills);
    this.#filled = skills;
  }

  async #understand(query: string): Promise<Understood> {
    const [[vector], translations = []] = await Promise.all([
      this.embedder.embed([query.slice(0, TEXT_CHARACTERS)]),
      this.#glossary?.translate(query),
    ]);
    return { vector: unit(vector as Float32Array), translations };
  }
}

function textOf({ name, description, whenToUse = "" }: Skill): string {
  return `${name.replace(/[-_]+/g, " ")}: ${description.trim()} ${whenToUse}`.trim().slice(0, TEXT_CHARACTERS);
}

/** Lets other work run, and lets the process end if there is none. */
const pause = (): Promise<void> => setTimeout(0, undefined, { ref: false });
