import { availableParallelism } from "node:os";
import type { LlamaChat } from "node-llama-cpp";
import { SkillgateError } from "../../errors.js";
import { chatFormatOf } from "./chat-format.js";
import { openLlama, type Runtime } from "./runtime.js";

export const DEFAULT_CONTEXT_TOKENS = 16_384;

export interface LoadedChat {
  chat: LlamaChat;
  dispose(): Promise<void>;
}

/** Without `contextTokens` the window is the default, or less if the model or the memory allows no more. */
export async function loadChat(runtime: Runtime, modelPath: string, contextTokens?: number): Promise<LoadedChat> {
  let firstComplaint: string | undefined;
  const llama = await openLlama(runtime, (message) => {
    firstComplaint ||= message;
  });
  try {
    const model = await llama.loadModel({ modelPath });
    const context = await model.createContext({
      contextSize: contextTokens ?? { max: DEFAULT_CONTEXT_TOKENS },
      // The library starts at least four threads, which crawl on fewer cores.
      threads: Math.min(llama.cpuMathCores, availableParallelism()),
    });
    const chatWrapper = chatFormatOf(runtime, model);
    const chat = new runtime.LlamaChat({ contextSequence: context.getSequence(), chatWrapper });
    return { chat, dispose: () => llama.dispose() };
  } catch (cause) {
    await llama.dispose();
    throw new SkillgateError(`could not load ${modelPath}${firstComplaint ? ` (${firstComplaint})` : ""}`, { cause });
  }
}
