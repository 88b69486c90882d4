import { open } from "node:fs/promises";
import { availableParallelism } from "node:os";
import type { LlamaModel, Token } from "node-llama-cpp";
import { messageOf } from "../../util/errors.js";
import { importRuntime, openLlama } from "../embedded/runtime.js";
import { fetchConvertedModel } from "../hub/converted-model.js";
import type { HubModel } from "../hub/pinned-models.js";
import { decodeQ8, encodedBytes } from "../hub/quantize.js";

/** The models were trained on texts of this length. */
const MAX_TEXT_TOKENS = 128;
const MAX_CONTEXTS = 4;

export interface Job {
  id: number;
  model: HubModel;
  cacheFolder: string;
  hub: string;
  kind: "texts" | "tokens";
  texts: string[];
}

export type Reply = { id: number } & ({ vectors: Vectors } | { error: string } | { downloaded: [number, number] });

export type Vectors = Float32Array[] | Float32Array[][];

type Answers = Record<Job["kind"], (texts: string[]) => Promise<Vectors>>;

/**
 * Runs in a process of its own, and answers the jobs of one model.
 * @public Imported by the program text in local-embedder.ts, which knip cannot see.
 */
export function serve(): void {
  const reply = (message: Reply): void => void process.send?.(message);
  let loading: Promise<Answers> | undefined;
  // We do not call exit(), because it waits for llama.cpp's threads.
  process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
  process.on("message", async (job: Job) => {
    const { id } = job;
    try {
      loading ??= load(job, (...downloaded) => reply({ id, downloaded }));
      reply({ id, vectors: await (await loading)[job.kind](job.texts) });
    } catch (error) {
      reply({ id, error: messageOf(error) });
    }
  });
}

async function load(
  { model: source, cacheFolder, hub }: Job,
  onBytes: (done: number, total: number) => void,
): Promise<Answers> {
  // The runtime is opened first, since without it there is no point in a download.
  const llama = await openLlama(await importRuntime(), console.error);
  const modelPath = await fetchConvertedModel(source, { cacheFolder, hub, onDownload: onBytes });
  const model = await llama.loadModel({ modelPath, gpuLayers: 0 });
  // Each text gets one thread, because threads that share so small a model mostly wait for each other.
  const options = { contextSize: 2 * MAX_TEXT_TOKENS, batchSize: 2 * MAX_TEXT_TOKENS, threads: 1 };
  const contextCount = Math.min(availableParallelism(), MAX_CONTEXTS);
  const contexts = await Promise.all(Array.from({ length: contextCount }, () => model.createEmbeddingContext(options)));
  let turn = 0;
  const embed = async (text: string): Promise<Float32Array> => {
    const { bos, eos } = model.tokens;
    const tokens = [bos, ...model.tokenize(text).slice(0, MAX_TEXT_TOKENS - 2), eos] as Token[];
    const context = contexts[turn++ % contextCount] as (typeof contexts)[number];
    return Float32Array.from((await context.getEmbeddingFor(tokens)).vector);
  };
  return { texts: (texts) => Promise.all(texts.map(embed)), tokens: (texts) => tokenVectors(model, modelPath, texts) };
}

/** The rows of the model's input table for each text's tokens. It costs a read, not a run of the model. */
async function tokenVectors(model: LlamaModel, path: string, texts: string[]): Promise<Float32Array[][]> {
  const table = model.fileInfo.tensorInfo?.find(({ name }) => name === "token_embd.weight");
  const rowLength = encodedBytes("Q8_0", model.embeddingVectorSize);
  const file = await open(path);
  const rowOf = async (token: Token): Promise<Float32Array> => {
    const { buffer } = await file.read(
      Buffer.alloc(rowLength),
      0,
      rowLength,
      Number(table?.fileOffset) + token * rowLength,
    );
    return decodeQ8(buffer);
  };
  const isWord = (token: Token): boolean => model.detokenize([token]).trim() !== "";
  try {
    return await Promise.all(texts.map((text) => Promise.all(model.tokenize(text).filter(isWord).map(rowOf))));
  } finally {
    await file.close();
  }
}
