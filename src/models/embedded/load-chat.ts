import { availableParallelism } from "node:os";
import { join } from "node:path";
import type { LlamaContextSequence, LlamaModel, Token } from "node-llama-cpp";
import { SkillgateError } from "../../util/errors.js";
import type { ChatFormat } from "./chat-format.js";
import { ChatTemplate } from "./chat-template.js";
import { DEFAULT_CONTEXT_TOKENS, publishedSampling, type Sampling } from "./generation-settings.js";
import { LibraryFormat } from "./library-format.js";
import { PromptCache } from "./prompt-cache.js";
import { openLlama, type Runtime } from "./runtime.js";
import { TemplateFormat } from "./template-format.js";

export interface LoadedChat {
  sequence: LlamaContextSequence;
  format: ChatFormat;
  cache: PromptCache;
  sampling: Sampling;
  dispose(): Promise<void>;
}

/** Without `contextTokens` the window is the default, or less if the model or the memory allows no more. */
export async function loadChat(
  runtime: Runtime,
  modelPath: string,
  { contextTokens, cacheFolder }: { contextTokens?: number; cacheFolder: string },
): Promise<LoadedChat> {
  let firstLoggedError: string | undefined;
  const llama = await openLlama(runtime, (message) => {
    firstLoggedError ||= message;
  });
  try {
    const model = await llama.loadModel({ modelPath });
    const context = await model.createContext({
      contextSize: contextTokens ?? { max: DEFAULT_CONTEXT_TOKENS },
      // The library starts at least four threads, which crawl on fewer cores.
      threads: Math.min(llama.cpuMathCores, availableParallelism()),
    });
    const sequence = context.getSequence();
    const cache = new PromptCache(sequence, join(cacheFolder, "prompts"));
    const dispose = (): Promise<void> => llama.dispose().finally(() => cache.close());
    return { sequence, cache, format: chatFormatOf(runtime, sequence), sampling: publishedSampling(model), dispose };
  } catch (cause) {
    await llama.dispose();
    throw new SkillgateError(`could not load ${modelPath}${firstLoggedError ? ` (${firstLoggedError})` : ""}`, {
      cause,
    });
  }
}

/**
 * The model's own template is used unless the model has another call syntax that node-llama-cpp knows. For a model that
 * it does not know, the library would make up a syntax that no model was trained on.
 */
function chatFormatOf(runtime: Runtime, sequence: LlamaContextSequence): ChatFormat {
  const { model } = sequence;
  const template = new ChatTemplate(model.fileInfo.metadata.tokenizer.chat_template, {
    specialTokens: specialTokensOf(model),
    bos: model.tokens.bosString ?? undefined,
    eos: model.tokens.eosString ?? undefined,
  });
  if (!template.teachesTaggedCalls) {
    const chatWrapper = runtime.resolveChatWrapper(model, {
      customWrapperSettings: { qwen: { thoughts: "discourage" } },
    });
    const madeUpPrefix = runtime.ChatWrapper.defaultSettings.functions.call.prefix;
    if (String(chatWrapper.settings.functions.call.prefix) !== String(madeUpPrefix)) {
      return new LibraryFormat(new runtime.LlamaChat({ contextSequence: sequence, chatWrapper }));
    }
  }
  return new TemplateFormat(runtime, sequence, template);
}

function specialTokensOf(model: LlamaModel): string[] {
  return model.fileInfo.metadata.tokenizer.ggml.tokens.filter((_text, token) => {
    const { control, userDefined } = model.getTokenAttributes(token as Token);
    return control || userDefined;
  });
}
