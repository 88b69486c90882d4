import { open } from "node:fs/promises";
import type { LlamaModel, Token } from "node-llama-cpp";
import { decodeQ8, encodedBytes } from "../hub/quantize.js";

/** The rows of the model's input table for each text's tokens. It costs a read, not a run of the model. */
export async function tokenVectors(model: LlamaModel, path: string, texts: string[]): Promise<Float32Array[][]> {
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
