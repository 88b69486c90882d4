import { open, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { SkillgateError } from "../../util/errors.js";
import { bertLayout } from "./bert-layout.js";
import { ggufHeader, type Layout, type OutputTensor, paddingAfter, tensorBytes, valueCount } from "./gguf.js";
import { llamaLayout } from "./llama-layout.js";
import type { HubModel } from "./pinned-models.js";
import { encode } from "./quantize.js";
import { listTensors, readValues } from "./safetensors.js";

/** A piece takes milliseconds to convert, which keeps memory low and lets a signal be handled promptly. */
const VALUES_PER_PIECE = 2 ** 20;

interface ConvertOptions {
  signal?: AbortSignal;
  onBytes?: (written: number, total: number) => void;
}

/** Converts the publisher's files in `folder` to a GGUF file at `path`, a piece at a time. */
export async function convertToGguf(
  model: HubModel,
  folder: string,
  path: string,
  { signal, onBytes }: ConvertOptions,
): Promise<void> {
  const layout = await layoutOf(model, folder);
  const file = await open(path, "w");
  try {
    await writeFile(file, ggufPieces(layout, onBytes), { signal });
    // The downloads are deleted next, so the file has to survive a power cut.
    await file.sync();
  } finally {
    await file.close();
  }
}

async function layoutOf(model: HubModel, folder: string): Promise<Layout> {
  const readText = (name: string): Promise<string> => readFile(join(folder, name), "utf8");
  const shards = Object.keys(model.files).filter((name) => name.endsWith(".safetensors"));
  const stored = (await Promise.all(shards.map((name) => listTensors(join(folder, name))))).flat();
  const config = JSON.parse(await readText("config.json"));
  const tokenizer = JSON.parse(await readText("tokenizer.json"));
  if (config.model_type === "bert") return bertLayout(model, { config, tokenizer }, stored);
  if (config.model_type !== "llama" && config.model_type !== "smollm3") {
    throw new SkillgateError(`a model of the type ${config.model_type} cannot be converted`);
  }
  const generation = JSON.parse(await readText("generation_config.json"));
  // Older repositories keep the template inside the tokenizer's settings.
  const chatTemplate = model.files["chat_template.jinja"]
    ? await readText("chat_template.jinja")
    : JSON.parse(await readText("tokenizer_config.json")).chat_template;
  return llamaLayout(model, { config, tokenizer, generation, chatTemplate }, stored);
}

async function* ggufPieces(layout: Layout, onBytes: ConvertOptions["onBytes"]): AsyncGenerator<Buffer> {
  const header = ggufHeader(layout);
  const total = layout.tensors.reduce((sum, tensor) => sum + tensorBytes(tensor), header.length);
  let written = header.length;
  yield header;
  for (const tensor of layout.tensors) {
    for await (const piece of tensorPieces(tensor)) {
      yield piece;
      written += piece.length;
      onBytes?.(written, total);
    }
    yield paddingAfter(tensorBytes(tensor));
  }
}

async function* tensorPieces(tensor: OutputTensor): AsyncGenerator<Buffer> {
  const { source, shape, type, rotaryHeadSize } = tensor;
  const rowLength = shape.at(-1) as number;
  const count = valueCount(tensor);
  // Rows are reordered within a head, so such a matrix is read one head at a time.
  const step = rotaryHeadSize ? rotaryHeadSize * rowLength : VALUES_PER_PIECE;
  for (let first = 0; first < count; first += step) {
    const values = await readValues(source, first, Math.min(step, count - first));
    yield encode(type, rotaryHeadSize ? interleaveHalves(values, rowLength) : values);
  }
}

/** Rotary embedding pairs the two halves of a head in Hugging Face's weights, and neighbouring rows in llama.cpp. */
function interleaveHalves(head: Float32Array, rowLength: number): Float32Array {
  const interleaved = new Float32Array(head.length);
  const half = head.length / 2;
  for (let from = 0; from < half; from += rowLength) {
    interleaved.set(head.subarray(from, from + rowLength), 2 * from);
    interleaved.set(head.subarray(half + from, half + from + rowLength), 2 * from + rowLength);
  }
  return interleaved;
}
