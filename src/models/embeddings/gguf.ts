// Writes GGUF version 3: https://github.com/ggml-org/ggml/blob/master/docs/gguf.md

const ALIGNMENT = 32;
const BLOCK = 32;
const VALUE_TYPES = { uint8: 0, uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const TENSOR_TYPES = { f32: 0, q8_0: 8 };

/** A number is a uint32; a float is `{ float }`. */
export type Value = string | boolean | number | { float: number } | string[] | Uint8Array | Int32Array | Float32Array;

export interface Tensor {
  name: string;
  /** Outermost first, as in PyTorch. */
  shape: number[];
  values: Float32Array;
  quantise: boolean;
}

/** The file's bytes, in pieces. */
export function ggufFile(metadata: Record<string, Value>, tensors: Tensor[]): Buffer[] {
  const entries = Object.entries(metadata);
  const header = [Buffer.from("GGUF"), uint32(3), uint64(tensors.length), uint64(entries.length)];
  for (const [key, value] of entries) header.push(text(key), Buffer.concat(typed(value)));
  const data: Buffer[] = [];
  let offset = 0;
  for (const { name, shape, values, quantise } of tensors) {
    const type = quantise ? TENSOR_TYPES.q8_0 : TENSOR_TYPES.f32;
    header.push(text(name), uint32(shape.length), ...shape.toReversed().map(uint64), uint32(type), uint64(offset));
    const bytes = aligned(quantise ? eightBit(values) : bytesOf(values));
    data.push(bytes);
    offset += bytes.length;
  }
  return [aligned(Buffer.concat(header)), ...data];
}

function typed(value: Value): Buffer[] {
  if (typeof value === "string") return [uint32(VALUE_TYPES.string), text(value)];
  if (typeof value === "boolean") return [uint32(VALUE_TYPES.bool), Buffer.of(Number(value))];
  if (typeof value === "number") return [uint32(VALUE_TYPES.uint32), uint32(value)];
  if ("float" in value) return [uint32(VALUE_TYPES.float32), bytesOf(Float32Array.of(value.float))];
  const list = (type: number, items: Buffer): Buffer[] => [
    uint32(VALUE_TYPES.array),
    uint32(type),
    uint64(value.length),
    items,
  ];
  if (Array.isArray(value)) return list(VALUE_TYPES.string, Buffer.concat(value.map(text)));
  if (value instanceof Uint8Array) return list(VALUE_TYPES.uint8, bytesOf(value));
  return list(value instanceof Int32Array ? VALUE_TYPES.int32 : VALUE_TYPES.float32, bytesOf(value));
}

/** Q8_0: each block is a half-precision scale and 32 signed bytes. */
function eightBit(values: Float32Array): Buffer {
  const bytes = Buffer.alloc(eightBitLength(values.length));
  for (let start = 0, to = 0; start < values.length; start += BLOCK) {
    let largest = 0;
    for (let at = start; at < start + BLOCK; at++) largest = Math.max(largest, Math.abs(values[at] as number));
    const scale = largest / 127;
    to = bytes.writeUInt16LE(halfPrecision(scale), to);
    for (let at = start; at < start + BLOCK; at++) bytes[to++] = Math.round((values[at] as number) / scale);
  }
  return bytes;
}

export function eightBitLength(valueCount: number): number {
  return (valueCount / BLOCK) * (2 + BLOCK);
}

export function fromEightBit(bytes: Buffer): Float32Array {
  const values = new Float32Array((bytes.length / (2 + BLOCK)) * BLOCK);
  for (let from = 0, to = 0; from < bytes.length; from += 2 + BLOCK) {
    const bits = bytes.readUInt16LE(from);
    const exponent = Math.max(bits >> 10, 1) - 15;
    const scale = (bits - ((exponent + 14) << 10)) * 2 ** (exponent - 10);
    for (let at = 0; at < BLOCK; at++) values[to++] = scale * bytes.readInt8(from + 2 + at);
  }
  return values;
}

/** The IEEE 754 bits of a number from 0 to 65,504. The mantissa's leading 1 carries into the exponent. */
function halfPrecision(value: number): number {
  const exponent = Math.max(Math.floor(Math.log2(value)), -14);
  return ((exponent + 14) << 10) + Math.round(value * 2 ** (10 - exponent));
}

const bytesOf = (view: ArrayBufferView): Buffer => Buffer.from(view.buffer, view.byteOffset, view.byteLength);
const uint32 = (value: number): Buffer => bytesOf(Uint32Array.of(value));
const uint64 = (value: number): Buffer => bytesOf(BigUint64Array.of(BigInt(value)));
const text = (value: string): Buffer => Buffer.concat([uint64(Buffer.byteLength(value)), Buffer.from(value)]);
const aligned = (bytes: Buffer): Buffer => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT);
