import { createHash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import Database from "better-sqlite3";
import type { Skill } from "../catalog/skill.js";
import type { Embedder, Progress } from "../models/embeddings/embedder.js";
import { SkillgateError } from "../util/errors.js";
import { Glossary, type Translations } from "./cross-language.js";
import { dot, unit } from "./ranking.js";

/** Some endpoints accept no more than this in one request. */
const TEXTS_PER_BATCH = 10;
const MAX_TEXT_CHARACTERS = 1000;
const READS_PER_TICK = 250;
const MAX_CACHED_QUERIES = 32;

export interface Meaning {
  /** The request's cosine with each skill. */
  similarities: Float32Array;
  translations: Translations[];
}

interface EmbeddedQuery {
  vector: Float32Array;
  translations: Translations[];
}

/** The skills' vectors under one embedder. */
export class VectorIndex {
  readonly listeners = new Set<(progress: Progress) => void>();
  readonly #cache: VectorCache;
  readonly #vectors = new WeakMap<Skill, Float32Array>();
  readonly #queries = new Map<string, EmbeddedQuery>();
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

  /**
   * Compares a request with each skill; `fill` must have finished. Every step of a turn asks the same, so the request's
   * vector is cached, in memory only.
   */
  async meaningOf(query: string, skills: readonly Skill[]): Promise<Meaning> {
    const embedded = this.#queries.get(query) ?? (await this.#embedQuery(query));
    if (this.#queries.size >= MAX_CACHED_QUERIES) this.#queries.clear();
    this.#queries.set(query, embedded);
    const similarities = new Float32Array(skills.length);
    skills.forEach((skill, at) => {
      const vector = this.#vectors.get(skill) as Float32Array;
      if (vector.length !== embedded.vector.length) {
        throw new SkillgateError(`${this.embedder.model} has changed its vectors' size; delete ${this.#cache.path}`);
      }
      similarities[at] = dot(embedded.vector, vector);
    });
    return { similarities, translations: embedded.translations };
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
      const batch = missing.slice(done, done + TEXTS_PER_BATCH);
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

  async #embedQuery(query: string): Promise<EmbeddedQuery> {
    const [[vector], translations = []] = await Promise.all([
      this.embedder.embed([query.slice(0, MAX_TEXT_CHARACTERS)]),
      this.#glossary?.translate(query),
    ]);
    return { vector: unit(vector as Float32Array), translations };
  }
}

function textOf({ name, description, whenToUse = "" }: Skill): string {
  return `${name.replace(/[-_]+/g, " ")}: ${description.trim()} ${whenToUse}`.trim().slice(0, MAX_TEXT_CHARACTERS);
}

/** Lets other work run, and lets the process end if there is none. */
const pause = (): Promise<void> => setTimeout(0, undefined, { ref: false });

/** The number is the format's version. */
const CACHE_FILE_NAME = "vectors-1.sqlite";

/** Vectors on disk, by a hash of model and text. SQLite makes it safe for several processes. */
class VectorCache {
  readonly path: string;
  readonly #database: Database.Database;
  readonly #select: Database.Statement<[Buffer], Buffer>;
  readonly #insert: Database.Statement<[Buffer, Buffer]>;

  constructor(
    folder: string,
    private readonly modelId: string,
  ) {
    mkdirSync(folder, { recursive: true });
    this.path = join(folder, CACHE_FILE_NAME);
    this.#database = new Database(this.path);
    this.#database.pragma("journal_mode = WAL");
    this.#database.pragma("synchronous = NORMAL");
    this.#database.exec("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)");
    this.#select = this.#database.prepare<[Buffer], Buffer>("SELECT vector FROM vectors WHERE key = ?").pluck();
    this.#insert = this.#database.prepare("INSERT OR REPLACE INTO vectors VALUES (?, ?)");
  }

  get(text: string): Float32Array | undefined {
    const bytes = this.#select.get(this.#key(text));
    return bytes && new Float32Array(new Uint8Array(bytes).buffer);
  }

  set(text: string, vector: Float32Array): void {
    this.#insert.run(this.#key(text), Buffer.from(vector.buffer, vector.byteOffset, vector.byteLength));
  }

  close(): void {
    this.#database.close();
  }

  #key(text: string): Buffer {
    return createHash("sha256").update(`${this.modelId}\0${text}`).digest();
  }
}
