import type { TensorType } from "./quantize.js";
import type { StoredTensor } from "./safetensors.js";

/** A plain number is stored as a uint32, `{ int }` as an int32, and `{ float }` as a float32. */
export type MetadataValue =
  string | boolean | number | { float: number } | { int: number } | string[] | Uint8Array | Int32Array | Float32Array;

/** An entry without a value is left out of the file. */
export type Metadata = Record<string, MetadataValue | undefined>;

export interface OutputTensor {
  name: string;
  /** Outermost first. With fewer rows than the source has, the last ones are dropped. */
  shape: number[];
  type: TensorType;
  source: StoredTensor;
  /** For a query or key matrix whose rows must be reordered for rotary embedding: the rows in each head. */
  rotaryHeadSize?: number;
}

/** What a GGUF file will hold. It describes the tensors without holding their values. */
export interface Layout {
  metadata: Metadata;
  tensors: OutputTensor[];
}

/** llama.cpp's kinds of token. It hides control tokens from the text that a model writes, but not user-defined ones. */
export const TOKEN_TYPES = { normal: 1, control: 3, userDefined: 4 };

export function valueCount({ shape }: OutputTensor): number {
  return shape.reduce((count, length) => count * length);
}

export function withPrefix(prefix: string, metadata: Metadata): Metadata {
  return Object.fromEntries(Object.entries(metadata).map(([key, value]) => [`${prefix}.${key}`, value]));
}
