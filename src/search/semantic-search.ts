import type { Skill } from "../catalog/skill.js";
import type { Config } from "../config/config.js";
import type { Embedder, Progress } from "../models/embeddings/embedder.js";
import { EndpointEmbedder } from "../models/embeddings/endpoint-embedder.js";
import { LocalEmbedder } from "../models/embeddings/local-embedder.js";
import { englishModel, type HubModel, multilingualModel } from "../models/hub/pinned-models.js";
import { messageOf } from "../util/errors.js";
import { isLatin, isMostlyLatin } from "./cross-language.js";
import { type Meaning, VectorIndex } from "./vector-index.js";

/** How long the agent waits for its request's vector. */
const QUERY_TIMEOUT_MILLISECONDS = 2000;
const BACKOFF_MILLISECONDS = 300_000;

/**
 * Search by embeddings. It chooses the model, and when that fails or is slow it returns nothing, so that keyword search
 * is used alone.
 */
export class SemanticSearch {
  readonly #indexes = new Map<HubModel | "endpoint", VectorIndex>();
  readonly #backOffUntil = new Map<HubModel | "endpoint", number>();
  #hasWarned = false;
  #isClosed = false;

  constructor(private readonly config: Config) {}

  /**
   * Answers only if the model and the skills' vectors are ready. Otherwise it starts preparing them in the background.
   */
  ifReady(query: string, skills: readonly Skill[]): Promise<Meaning | undefined> {
    return this.#attempt(query, skills, async (index, fail) => {
      if (!index.isReady(skills)) return void index.fill(skills).catch(fail);
      let timer: NodeJS.Timeout | undefined;
      const late = new Promise<undefined>((resolve) => {
        timer = setTimeout(() => resolve(undefined), QUERY_TIMEOUT_MILLISECONDS);
      });
      return Promise.race([index.meaningOf(query, skills).catch(fail), late]).finally(() => clearTimeout(timer));
    });
  }

  whenReady(
    query: string,
    skills: readonly Skill[],
    onProgress?: (progress: Progress) => void,
  ): Promise<Meaning | undefined> {
    return this.#attempt(query, skills, async (index) => {
      const keepAlive = setInterval(() => undefined, 60_000);
      if (onProgress) index.listeners.add(onProgress);
      try {
        await index.fill(skills);
        return await index.meaningOf(query, skills);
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
    if (Date.now() < (this.#backOffUntil.get(source) ?? 0)) return undefined;
    const embedder = (): Embedder =>
      typeof embeddings === "object"
        ? new EndpointEmbedder(embeddings, this.config)
        : new LocalEmbedder(source as HubModel, this.config);

    const fail = async (error: unknown): Promise<undefined> => {
      if (this.#isClosed) return;
      if (!this.#hasWarned) console.error(`Searching by words alone, without embeddings: ${messageOf(error)}`);
      this.#hasWarned = true;
      this.#backOffUntil.set(source, Date.now() + BACKOFF_MILLISECONDS);
      const index = this.#indexes.get(source);
      this.#indexes.delete(source);
      await index?.close();
    };
    try {
      const index =
        this.#indexes.get(source) ?? new VectorIndex(embedder(), this.config.cacheFolder, source === multilingualModel);
      this.#indexes.set(source, index);
      return await work(index, fail);
    } catch (error) {
      return fail(error);
    }
  }

  /** The English model is a fifth of the download, twice as quick, and better at English. */
  #localModelFor(query: string, skills: readonly Skill[]): HubModel {
    return isLatin(query) && isMostlyLatin(skills) ? englishModel : multilingualModel;
  }
}
