import type { LlamaModel } from "node-llama-cpp";

export interface Sampling {
  temperature: number;
  topP?: number;
  topK?: number;
  minP?: number;
  seed?: number;
}

/** From the model cards, for files made before GGUF had keys for sampling. These are the values with thinking off. */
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
