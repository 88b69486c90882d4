import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { Config } from "../config.js";
import type { EmbeddedChatModel } from "./embedded/embedded-model.js";
import { endpointFrom, endpointModel } from "./endpoint.js";

/** The host's model, else the environment's endpoint, else the embedded model. Nothing is imported until needed. */
export class ModelSource {
  #model: Promise<BaseChatModel> | undefined;
  #embedded: EmbeddedChatModel | undefined;

  constructor(
    private readonly config: Config,
    given?: BaseChatModel,
  ) {
    this.#model = given && Promise.resolve(given);
  }

  get(): Promise<BaseChatModel> {
    this.#model ??= this.#create().catch((error) => {
      this.#model = undefined;
      throw error;
    });
    return this.#model;
  }

  /** Says which model would serve. An endpoint is asked one short question; nothing is downloaded. */
  async check(): Promise<{ ok: boolean; detail: string }> {
    const endpoint = endpointFrom(this.config.env);
    if (!endpoint) return (await this.#embeddedModel()).status();
    const model = await this.get();
    await model.invoke("Reply with OK.", { timeout: 60_000, maxRetries: 0 });
    return { ok: true, detail: `${endpoint.model ?? "the only model"} at ${endpoint.baseUrl} answers` };
  }

  async close(): Promise<void> {
    await this.#embedded?.close();
  }

  async #create(): Promise<BaseChatModel> {
    const endpoint = endpointFrom(this.config.env);
    if (endpoint) return endpointModel(endpoint);
    const model = await this.#embeddedModel();
    await model.prepare();
    return model;
  }

  async #embeddedModel(): Promise<EmbeddedChatModel> {
    const { env, cacheFolder } = this.config;
    const { EmbeddedChatModel } = await import("./embedded/embedded-model.js");
    // The downloader reads the hub's address from the process alone.
    if (env.HF_ENDPOINT) process.env.HF_ENDPOINT = env.HF_ENDPOINT;
    const contextTokens = Number(env.SKILLGATE_CONTEXT_TOKENS) || undefined;
    this.#embedded ??= new EmbeddedChatModel({ source: env.SKILLGATE_MODEL, cacheFolder, contextTokens });
    return this.#embedded;
  }
}
