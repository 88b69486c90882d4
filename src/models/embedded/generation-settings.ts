import { ContextOverflowError } from "@langchain/core/errors";
import type { LlamaModel } from "node-llama-cpp";

export const DEFAULT_CONTEXT_TOKENS = 16_384;
export const MAX_ANSWER_TOKENS = 2048;

/** How much of a window a prompt may fill; the rest is kept for the answer. */
export function inputLimit(window: number): number {
  return window - Math.min(MAX_ANSWER_TOKENS, Math.ceil(window / 8));
}

export function overflowError(what: string, window: number): ContextOverflowError {
  return new ContextOverflowError(
    `${what} the embedded model's context window of ${window} tokens. ` +
      "Start a new thread, unload a skill or raise SKILLGATE_CONTEXT_TOKENS.",
  );
}

export interface Sampling {
  temperature: number;
  topP?: number;
  topK?: number;
  minP?: number;
  seed?: number;
}

/** These values come from the model cards (with thinking off), for files made before GGUF had keys for sampling. */
const BY_ARCHITECTURE: Record<string, Sampling> = {
  qwen3: { temperature: 0.7, topP: 0.8, topK: 20 },
  smollm3: { temperature: 0.6, topP: 0.95 },
};

export const GREEDY: Sampling = { temperature: 0 };

/** The sampling that the model's publisher recommends. A model with no recommendation is decoded greedily. */
export function publishedSampling({ fileInfo: { metadata } }: LlamaModel): Sampling {
  const { architecture, sampling } = metadata.general as {
    architecture: string;
    sampling?: { temp?: number; top_p?: number; top_k?: number; min_p?: number };
  };
  if (sampling?.temp === undefined) return BY_ARCHITECTURE[architecture] ?? GREEDY;
  return { temperature: sampling.temp, topP: sampling.top_p, topK: sampling.top_k, minP: sampling.min_p };
}
