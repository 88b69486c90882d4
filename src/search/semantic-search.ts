import type { Skill } from "../catalog/skill.js";
import type { Config } from "../config.js";
import { messageOf } from "../errors.js";
import type { Embedder, Progress } from "../models/embeddings/embedder.js";
import { EndpointEmbedder } from "../models/embeddings/endpoint-embedder.js";
import { englishModel, type HubModel, multilingualModel } from "../models/embeddings/hub-models.js";
import { LocalEmbedder } from "../models/embeddings/local-embedder.js";
import { isLatin } from "./terms.js";
import { VectorIndex } from "./vector-index.js";

/** How long the agent waits for its request's vector. */
const QUERY_MILLISECONDS = 2000;
const REST_AFTER_FAILURE_MILLISECONDS = 300_000;
/** With more than this share of skills in other scripts, even an English request needs the multilingual model. */
const OTHER_SCRIPTS_SHARE = 0.25;

/** Chooses the embedder and outlives its failures: where there are no similarities, it gives none. */
export class SemanticSearch {
  readonly #indexes = new Map<HubModel | "endpoint", VectorIndex>();
  readonly #restUntil = new Map<HubModel | "endpoint", number>();
  readonly #isLatin = new WeakMap<readonly Skill[], boolean>();
  #hasWarned = false;
  #isClosed = false;

  constructor(private readonly config: Config) {}

  /** Starts what is missing in the background, and answers only if nothing is. */
  ifReady(query: string, skills: readonly Skill[]): Promise<Float32Array | undefined> {
    return this.#attempt(query, skills, async (index, fail) => {
      if (!index.isReady(skills)) return void index.fill(skills).catch(fail);
      let timer: NodeJS.Timeout | undefined;
      const late = new Promise<undefined>((resolve) => {
        timer = setTimeout(() => resolve(undefined), QUERY_MILLISECONDS);
      });
      return Promise.race([index.similarities(query, skills).catch(fail), late]).finally(() => clearTimeout(timer));
    });
  }

  whenReady(
    query: string,
    skills: readonly Skill[],
    onProgress?: (progress: Progress) => void,
  ): Promise<Float32Array | undefined> {
    return this.#attempt(query, skills, async (index) => {
      const keepAlive = setInterval(() => undefined, 60_000);
      if (onProgress) index.listeners.add(onProgress);
      try {
        await index.fill(skills);
        return await index.similarities(query, skills);
      } finally {
        clearInterval(keepAlive);
        if (onProgress) index.listeners.delete(onProgress);
      }
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const indexes = [...this.#indexes.values()];
    this.#indexes.clear();
    await Promise.all(indexes.map((index) => index.close()));
  }

  async #attempt<T>(
    query: string,
    skills: readonly Skill[],
    work: (index: VectorIndex, fail: (error: unknown) => Promise<undefined>) => Promise<T | undefined>,
  ): Promise<T | undefined> {
    const { embeddings } = this.config.settings;
    if (!embeddings || this.#isClosed) return undefined;
    const source = embeddings === "local" ? this.#localModelFor(query, skills) : "endpoint";
    if (Date.now() < (this.#restUntil.get(source) ?? 0)) return undefined;
    const embedder = (): Embedder =>
      typeof embeddings === "object"
        ? new EndpointEmbedder(embeddings, this.config)
        : new LocalEmbedder(source as HubModel, this.config);

    const fail = async (error: unknown): Promise<undefined> => {
      if (this.#isClosed) return;
      if (!this.#hasWarned) console.error(`Searching by words alone, without embeddings: ${messageOf(error)}`);
      this.#hasWarned = true;
      this.#restUntil.set(source, Date.now() + REST_AFTER_FAILURE_MILLISECONDS);
      const index = this.#indexes.get(source);
      this.#indexes.delete(source);
      await index?.close();
    };
    try {
      const index = this.#indexes.get(source) ?? new VectorIndex(embedder(), this.config.cacheFolder);
      this.#indexes.set(source, index);
      return await work(index, fail);
    } catch (error) {
      return fail(error);
    }
  }

  /** The English model is a fifth of the download, twice as quick, and better at English. */
  #localModelFor(query: string, skills: readonly Skill[]): HubModel {
    if (!this.#isLatin.has(skills)) {
      const others = skills.filter(({ description }) => !isLatin(description));
      this.#isLatin.set(skills, others.length <= OTHER_SCRIPTS_SHARE * skills.length);
    }
    return isLatin(query) && this.#isLatin.get(skills) ? englishModel : multilingualModel;
  }
}
