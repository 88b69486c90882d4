// This folder reaches language models. `ModelSource` chooses the model, `retry.ts` handles a provider's failures, and
// `exchange.ts` fits a request to the provider and reads its reply, by the table in `quirks.ts`. `embedded/` runs a
// model in this process, `embeddings/` serves search, and `scripted-model.ts` stands in for a model in tests.

import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { Config } from "../config/config.js";
import type { FallbackModel } from "../config/settings.js";
import { tryToolRound } from "./check-model.js";
import type { EmbeddedChatModel } from "./embedded/embedded-model.js";
import { type Endpoint, endpointFrom, endpointModel, endpointOf } from "./endpoint.js";
import { exchange } from "./exchange.js";
import { type RetryOptions, withRetries } from "./retry.js";

type CallContext = Pick<RetryOptions, "secrets" | "emit" | "signal">;

/** The host's model, else the environment's endpoint, else the embedded model. Nothing is imported until needed. */
export class ModelSource {
  #model: Promise<BaseChatModel> | undefined;
  #fallback: Promise<BaseChatModel> | undefined;
  #embedded: EmbeddedChatModel | undefined;

  constructor(
    private readonly config: Config,
    private readonly given?: BaseChatModel,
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

  /** Makes a call with the operator's retries and fallback model. */
  retrying(
    model: BaseChatModel,
    context: CallContext,
    call: (chosen: BaseChatModel) => Promise<AIMessage>,
  ): Promise<AIMessage> {
    const retries = this.config.settings.modelRetries;
    return withRetries({ ...context, model, retries, fallback: () => this.#fallbackModel() }, call);
  }

  /** One question, with no tools and outside any thread. */
  async ask(messages: BaseMessage[], context: CallContext): Promise<string> {
    const reply = await this.retrying(await this.get(), context, (chosen) =>
      exchange(chosen, messages, { settings: this.config.settings }, (view, fitted) =>
        view.invoke(fitted, { signal: context.signal }),
      ),
    );
    return reply.text;
  }

  async #fallbackModel(): Promise<BaseChatModel | undefined> {
    const { env, settings } = this.config;
    const wanted = settings.fallbackModel;
    if (!wanted || "invoke" in wanted) return wanted;
    this.#fallback ??= endpointModel(this.#fallbackEndpoint(wanted), env);
    return this.#fallback;
  }

  /** Headers may hold a gateway's key, so the first model's go only to its own address. */
  #fallbackEndpoint({ body, headers, ...remote }: FallbackModel): Endpoint {
    const { env, settings } = this.config;
    const endpoint = endpointOf(remote, env);
    const shared = endpoint.baseUrl === endpointFrom(env)?.baseUrl ? settings.modelHeaders : undefined;
    return { ...endpoint, body, headers: headers ?? shared };
  }

  /** The context window in tokens. Too high a guess costs one refused request, except with Ollama, which silently drops the start. */
  windowOf(model: BaseChatModel): number {
    const { baseURL = "" } = (model as { clientConfig?: { baseURL?: string } }).clientConfig ?? {};
    const known = model.profile?.maxInputTokens;
    const stated = this.config.settings.contextTokens;
    if (model === this.#embedded && known) return known;
    return stated ?? known ?? (/:11434\b/.test(baseURL) ? 4096 : 128_000);
  }

  /** Whether the model is led through choosing and using a skill, one step at a time. */
  isSmall(model: BaseChatModel): boolean {
    return this.config.settings.smallModel ?? model._llmType?.() === "embedded";
  }

  /** The same answer for this source's own model, without loading it. */
  get hasSmallModel(): boolean {
    return this.given ? this.isSmall(this.given) : (this.config.settings.smallModel ?? !endpointFrom(this.config.env));
  }

  /** Says which model would serve. An endpoint is tried with one round of a tool; nothing is downloaded. */
  async check(): Promise<{ status: "ok" | "warning" | "error"; detail: string }> {
    const endpoint = endpointFrom(this.config.env);
    if (!endpoint) {
      const { ok, detail } = await (await this.#embeddedModel()).status();
      return { status: ok ? "ok" : "error", detail };
    }
    const answers = `${endpoint.model ?? "the only model"} at ${endpoint.baseUrl} answers`;
    if (await tryToolRound(await this.get(), this.config.settings))
      return { status: "ok", detail: `${answers}, and calls tools` };
    return { status: "warning", detail: `${answers}, but did not call a tool when asked to. Skills need tool calls.` };
  }

  async close(): Promise<void> {
    await this.#embedded?.close();
  }

  async #create(): Promise<BaseChatModel> {
    const { env, settings } = this.config;
    const endpoint = endpointFrom(env);
    if (endpoint) return endpointModel({ ...endpoint, body: settings.modelBody, headers: settings.modelHeaders }, env);
    const model = await this.#embeddedModel();
    await model.prepare();
    return model;
  }

  async #embeddedModel(): Promise<EmbeddedChatModel> {
    const { env, cacheFolder } = this.config;
    const { EmbeddedChatModel } = await import("./embedded/embedded-model.js");
    const hub = env.MODEL_ENDPOINT ?? env.HF_ENDPOINT;
    const { contextTokens } = this.config.settings;
    this.#embedded ??= new EmbeddedChatModel({ source: env.SKILLGATE_MODEL, cacheFolder, hub, contextTokens });
    return this.#embedded;
  }
}
