// Reads the safetensors format: https://github.com/huggingface/safetensors#format
import { open } from "node:fs/promises";
import { SkillgateError } from "../../util/errors.js";

const LENGTH_BYTES = 8;

export interface StoredTensor {
  name: string;
  /** Outermost first, as in PyTorch. */
  shape: number[];
  dtype: string;
  path: string;
  /** Where the values start in the file. */
  offset: number;
}

type Header = Record<string, { dtype: string; shape: number[]; data_offsets: [number, number] }>;

/** Reads only the file's header. */
export async function listTensors(path: string): Promise<StoredTensor[]> {
  const headerBytes = Number(Buffer.from(await readBytes(path, 0, LENGTH_BYTES)).readBigUInt64LE());
  const header: Header = JSON.parse(Buffer.from(await readBytes(path, LENGTH_BYTES, headerBytes)).toString());
  return Object.entries(header)
    .filter(([name]) => name !== "__metadata__")
    .map(([name, { dtype, shape, data_offsets }]) => {
      return { name, shape, dtype, path, offset: LENGTH_BYTES + headerBytes + data_offsets[0] };
    });
}

/** Reads a run of a tensor's values, so that a large tensor never has to be in memory whole. */
export async function readValues(tensor: StoredTensor, first: number, count: number): Promise<Float32Array> {
  const { name, dtype, path, offset } = tensor;
  if (dtype === "F32") return new Float32Array(await readBytes(path, offset + 4 * first, 4 * count));
  if (dtype === "BF16") return fromBfloat16(new Uint16Array(await readBytes(path, offset + 2 * first, 2 * count)));
  throw new SkillgateError(`the tensor ${name} is stored as ${dtype}, which cannot be converted`);
}

/** A bfloat16 is the upper half of a float32. */
function fromBfloat16(halves: Uint16Array): Float32Array {
  const bits = new Uint32Array(halves.length);
  for (let at = 0; at < halves.length; at++) bits[at] = (halves[at] as number) << 16;
  return new Float32Array(bits.buffer);
}

async function readBytes(path: string, position: number, length: number): Promise<ArrayBuffer> {
  const file = await open(path);
  try {
    const { buffer: bytes, bytesRead } = await file.read(new Uint8Array(length), 0, length, position);
    if (bytesRead < length) throw new SkillgateError(`${path} ends too early`);
    return bytes.buffer;
  } finally {
    await file.close();
  }
}
