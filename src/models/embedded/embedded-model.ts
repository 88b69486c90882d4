// models/embedded/ is the chat model that runs on this machine when no endpoint is set. This file presents it as a
// LangChain model; model-file.ts gets its weights, load-chat.ts loads them, and generate.ts runs one call.

import { PassThrough } from "node:stream";
import type { CallbackManagerForLLMRun } from "@langchain/core/callbacks/manager";
import type { BaseLanguageModelInput } from "@langchain/core/language_models/base";
import {
  BaseChatModel,
  type BaseChatModelCallOptions,
  type BindToolsInput,
} from "@langchain/core/language_models/chat_models";
import type { ModelProfile } from "@langchain/core/language_models/profile";
import { AIMessageChunk, type BaseMessage } from "@langchain/core/messages";
import { ChatGenerationChunk, type ChatResult } from "@langchain/core/outputs";
import type { Runnable } from "@langchain/core/runnables";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import { causesOf, SkillgateError } from "../../util/errors.js";
import { type GenerateOptions, generate } from "./generate.js";
import { DEFAULT_CONTEXT_TOKENS, inputLimit } from "./generation-settings.js";
import { type LoadedChat, loadChat } from "./load-chat.js";
import { fetchModelFile, findModelFile, type ModelLocation, modelName } from "./model-file.js";
import { importRuntime, openLlama } from "./runtime.js";

const OTHER_WAYS = `Other ways to supply a model:
  - An OpenAI-compatible service: set OPENAI_BASE_URL, OPENAI_API_KEY and SKILLGATE_MODEL.
  - Ollama: set OPENAI_BASE_URL=http://localhost:11434/v1 and SKILLGATE_MODEL to a model that you have pulled.
  - A local file: set SKILLGATE_MODEL to the path of a .gguf file (needs node-llama-cpp).`;

/** What every call gets unless it says otherwise. */
type CallDefaults = Pick<GenerateOptions, "maxTokens" | "temperature" | "seed">;

interface EmbeddedModelOptions extends ModelLocation, CallDefaults {
  contextTokens?: number;
}

interface EmbeddedCallOptions extends BaseChatModelCallOptions, CallDefaults, Pick<GenerateOptions, "response_format"> {
  tools?: BindToolsInput[];
}

/** A GGUF model run in this process by node-llama-cpp. Nothing is imported, downloaded or loaded until first use. */
export class EmbeddedChatModel extends BaseChatModel<EmbeddedCallOptions> {
  private readonly location: ModelLocation;
  private readonly contextTokens: number | undefined;
  private readonly defaults: CallDefaults;
  private window: number;
  private loading: Promise<LoadedChat> | undefined;
  private closing = new AbortController();
  /** Settles when every call so far has ended. There is one context, so calls take turns. */
  private idle: Promise<unknown> = Promise.resolve();

  constructor({ contextTokens, maxTokens, temperature, seed, ...location }: EmbeddedModelOptions) {
    super({});
    this.location = location;
    this.defaults = { maxTokens, temperature, seed };
    this.contextTokens = contextTokens;
    this.window = contextTokens ?? DEFAULT_CONTEXT_TOKENS;
  }

  _llmType(): string {
    return "embedded";
  }

  /** Exact once the model is loaded: its own window may be smaller than the default. */
  override get profile(): ModelProfile {
    return { maxInputTokens: inputLimit(this.window), toolCalling: true, imageInputs: false };
  }

  override bindTools(
    tools: BindToolsInput[],
    options?: Partial<EmbeddedCallOptions>,
  ): Runnable<BaseLanguageModelInput, AIMessageChunk, EmbeddedCallOptions> {
    return this.withConfig({ ...options, tools });
  }

  /** Downloads the model if need be, and loads it. After a failure the next call tries again. */
  async prepare(): Promise<void> {
    await this.loaded();
  }

  /** Checks the runtime and the model's file, without downloading or loading the model. */
  async status(): Promise<{ ok: boolean; detail: string }> {
    try {
      const runtime = await importRuntime();
      const path = await findModelFile(runtime, this.location);
      if (path) await runtime.readGgufFileInfo(path, { sourceType: "filesystem", readTensorInfo: false });
      const llama = await openLlama(runtime, (message) => process.stderr.write(`${message}\n`));
      const device = llama.gpu || "CPU";
      await llama.dispose();
      const file = path ?? `${modelName(this.location)}, to be downloaded on first use`;
      return { ok: true, detail: `embedded model (${device}): ${file}` };
    } catch (error) {
      return { ok: false, detail: this.unavailable(error).message };
    }
  }

  /** Cancels the download and any calls, and frees the memory. A later call loads the model again. */
  async close(): Promise<void> {
    const { loading, idle, closing } = this;
    this.loading = undefined;
    this.closing = new AbortController();
    closing.abort(new SkillgateError("The embedded model was closed."));
    const [loaded] = await Promise.allSettled([loading, idle]);
    if (loaded.status === "fulfilled") await loaded.value?.dispose();
  }

  override async *_streamResponseChunks(
    messages: BaseMessage[],
    options: this["ParsedCallOptions"],
    runManager?: CallbackManagerForLLMRun,
  ): AsyncGenerator<ChatGenerationChunk> {
    const abandoned = new AbortController();
    const signal = AbortSignal.any([
      abandoned.signal,
      this.closing.signal,
      ...(options.signal ? [options.signal] : []),
    ]);
    signal.throwIfAborted();
    const tools = (options.tools ?? []).map((tool) => convertToOpenAITool(tool));
    const chunks = new PassThrough({ objectMode: true, signal });
    const onText = (content: string): void => void chunks.write(new AIMessageChunk({ content }));
    this.idle = this.idle
      .then(async () => {
        signal.throwIfAborted();
        const chat = await this.loaded();
        chunks.end(await generate(chat, { messages, tools }, { ...this.defaults, ...options, signal, onText }));
      })
      .catch((error: Error) => chunks.destroy(error));
    try {
      for await (const message of chunks as AsyncIterable<AIMessageChunk>) {
        const chunk = new ChatGenerationChunk({ message, text: message.text });
        yield chunk;
        await runManager?.handleLLMNewToken(chunk.text, undefined, undefined, undefined, undefined, { chunk });
      }
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      abandoned.abort();
    }
  }

  async _generate(
    messages: BaseMessage[],
    options: this["ParsedCallOptions"],
    runManager?: CallbackManagerForLLMRun,
  ): Promise<ChatResult> {
    let whole = new ChatGenerationChunk({ message: new AIMessageChunk(""), text: "" });
    for await (const chunk of this._streamResponseChunks(messages, options, runManager)) whole = whole.concat(chunk);
    return { generations: [whole] };
  }

  private loaded(): Promise<LoadedChat> {
    const { signal } = this.closing;
    this.loading ??= this.load(signal).catch((error: unknown) => {
      if (signal.aborted) throw signal.reason;
      this.loading = undefined;
      throw this.unavailable(error);
    });
    return this.loading;
  }

  private async load(signal: AbortSignal): Promise<LoadedChat> {
    const runtime = await importRuntime();
    const path = (await findModelFile(runtime, this.location)) ?? (await fetchModelFile(this.location, signal));
    const loaded = await loadChat(runtime, path, { ...this.location, contextTokens: this.contextTokens });
    this.window = loaded.sequence.contextSize;
    return loaded;
  }

  private unavailable(cause: unknown): SkillgateError {
    const reasons = causesOf(cause).map(({ message }) => message.replace(/\.$/, ""));
    const reason = reasons.filter(Boolean).join(": ");
    return new SkillgateError(
      `Cannot start the embedded model ${modelName(this.location)}: ${reason}.\n${OTHER_WAYS}`,
      { cause },
    );
  }
}
