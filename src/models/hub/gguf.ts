import { GGMLQuantizationType, type GGUFTypedMetadata, GGUFValueType, serializeGgufMetadata } from "@huggingface/gguf";
import { encodedBytes, type TensorType } from "./quantize.js";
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

const ALIGNMENT_BYTES = 32;
const { ARRAY, BOOL, FLOAT32, INT8, INT32, STRING, UINT32, UINT64 } = GGUFValueType;

/**
 * Writes all that precedes the first tensor's values, in GGUF version 3:
 * https://github.com/ggml-org/ggml/blob/master/docs/gguf.md
 */
export function ggufHeader({ metadata, tensors }: Layout): Buffer {
  const entries = Object.entries(metadata).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, withType(value)]],
  );
  const typedMetadata: GGUFTypedMetadata = {
    version: { value: 3, type: UINT32 },
    tensor_count: { value: BigInt(tensors.length), type: UINT64 },
    kv_count: { value: BigInt(entries.length), type: UINT64 },
    ...Object.fromEntries(entries),
  };
  // The library would pad the metadata, but the list of tensors has to follow it directly.
  const header = Buffer.concat([serializeGgufMetadata(typedMetadata, { alignment: 1 }), ...tensorList(tensors)]);
  return Buffer.concat([header, paddingAfter(header.length)]);
}

/** The header and each tensor are followed by zeros, up to the next multiple of the alignment. */
export function paddingAfter(length: number): Buffer {
  return Buffer.alloc((ALIGNMENT_BYTES - (length % ALIGNMENT_BYTES)) % ALIGNMENT_BYTES);
}

export function tensorBytes(tensor: OutputTensor): number {
  return encodedBytes(tensor.type, valueCount(tensor));
}

function withType(value: MetadataValue): GGUFTypedMetadata[string] {
  if (typeof value === "string") return { value, type: STRING };
  if (typeof value === "boolean") return { value, type: BOOL };
  if (typeof value === "number") return { value, type: UINT32 };
  if ("float" in value) return { value: value.float, type: FLOAT32 };
  if ("int" in value) return { value: value.int, type: INT32 };
  if (Array.isArray(value)) return { value, type: ARRAY, subType: STRING };
  // The library takes UINT8, whose number is 0, for a missing type. INT8 has the same bytes, and llama.cpp reads both.
  const subType = value instanceof Uint8Array ? INT8 : value instanceof Int32Array ? INT32 : FLOAT32;
  return { value: Array.from(value), type: ARRAY, subType };
}

/** The library can copy this part from another file, but cannot write a new one. */
function tensorList(tensors: OutputTensor[]): Buffer[] {
  let offset = 0;
  return tensors.map((tensor) => {
    const name = Buffer.from(tensor.name);
    const shape = [uint32(tensor.shape.length), ...tensor.shape.toReversed().map(uint64)];
    const entry = [uint64(name.length), name, ...shape, uint32(GGMLQuantizationType[tensor.type]), uint64(offset)];
    offset += tensorBytes(tensor) + paddingAfter(tensorBytes(tensor)).length;
    return Buffer.concat(entry);
  });
}

const uint32 = (value: number): Buffer => Buffer.from(Uint32Array.of(value).buffer);
const uint64 = (value: number): Buffer => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
