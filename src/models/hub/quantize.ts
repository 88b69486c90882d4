// ggml's block formats. A block is a half-precision scale followed by 32 small integers, which the scale multiplies.

export type TensorType = "F32" | "Q8_0" | "Q4_0";

const BLOCK_VALUES = 32;
const HALF_BLOCK = BLOCK_VALUES / 2;
const SCALE_BYTES = 2;
const BLOCK_BYTES: Record<TensorType, number> = {
  F32: 4 * BLOCK_VALUES,
  Q8_0: SCALE_BYTES + BLOCK_VALUES,
  Q4_0: SCALE_BYTES + HALF_BLOCK,
};

export function encodedBytes(type: TensorType, valueCount: number): number {
  return (valueCount / BLOCK_VALUES) * BLOCK_BYTES[type];
}

/** The quantized types take a whole number of blocks. */
export function encode(type: TensorType, values: Float32Array): Buffer {
  if (type === "F32") return Buffer.from(values.buffer, values.byteOffset, values.byteLength);
  const bytes = Buffer.alloc(encodedBytes(type, values.length));
  const encodeBlock = type === "Q8_0" ? encodeQ8Block : encodeQ4Block;
  const blockBytes = BLOCK_BYTES[type];
  for (let from = 0, to = 0; from < values.length; from += BLOCK_VALUES, to += blockBytes) {
    encodeBlock(values, from, bytes, to);
  }
  return bytes;
}

export function decodeQ8(bytes: Buffer): Float32Array {
  const values = new Float32Array((bytes.length / BLOCK_BYTES.Q8_0) * BLOCK_VALUES);
  for (let from = 0, to = 0; from < bytes.length; from += BLOCK_BYTES.Q8_0) {
    // A Q8_0 scale is never negative, so there is no sign bit to read.
    const bits = bytes.readUInt16LE(from);
    const exponent = Math.max(bits >> 10, 1) - 15;
    const scale = (bits - ((exponent + 14) << 10)) * 2 ** (exponent - 10);
    for (let at = 0; at < BLOCK_VALUES; at++) values[to++] = scale * bytes.readInt8(from + SCALE_BYTES + at);
  }
  return values;
}

/** Each value becomes a signed byte. */
function encodeQ8Block(values: Float32Array, from: number, bytes: Buffer, to: number): void {
  const scale = Math.abs(extremeOfBlock(values, from)) / 127;
  if (scale === 0) return;
  writeScale(scale, bytes, to);
  for (let at = 0; at < BLOCK_VALUES; at++) {
    bytes[to + SCALE_BYTES + at] = Math.round((values[from + at] as number) / scale);
  }
}

/** Each value becomes a level from -8 to 7. A byte holds one level from each half of the block, offset by 8. */
function encodeQ4Block(values: Float32Array, from: number, bytes: Buffer, to: number): void {
  const extreme = extremeOfBlock(values, from);
  const levelsPerUnit = extreme === 0 ? 0 : -8 / extreme;
  let valuesTimesLevels = 0;
  let levelsSquared = 0;
  for (let at = 0; at < HALF_BLOCK; at++) {
    const first = values[from + at] as number;
    const second = values[from + HALF_BLOCK + at] as number;
    const low = Math.min((first * levelsPerUnit + 8.5) | 0, 15);
    const high = Math.min((second * levelsPerUnit + 8.5) | 0, 15);
    bytes[to + SCALE_BYTES + at] = low | (high << 4);
    valuesTimesLevels += first * (low - 8) + second * (high - 8);
    levelsSquared += (low - 8) * (low - 8) + (high - 8) * (high - 8);
  }
  // ggml stores the scale that it rounded with. The least-squares scale for the same levels has a smaller error.
  if (levelsSquared > 0) writeScale(valuesTimesLevels / levelsSquared, bytes, to);
}

/** The value farthest from zero, with its sign. */
function extremeOfBlock(values: Float32Array, from: number): number {
  let extreme = 0;
  let largest = 0;
  for (let at = from; at < from + BLOCK_VALUES; at++) {
    const value = values[at] as number;
    if (Math.abs(value) > largest) {
      largest = Math.abs(value);
      extreme = value;
    }
  }
  return extreme;
}

// Reading the exponent from a number's bits, and powers from a table, is much quicker than Math.log2 and `**`.
const single = new Float32Array(1);
const singleBits = new Uint32Array(single.buffer);
const MANTISSA_FACTORS = Float64Array.from({ length: 30 }, (_, index) => 2 ** (24 - index));

/** Writes a number of magnitude up to 65,504 in IEEE 754 half precision. */
function writeScale(scale: number, bytes: Buffer, to: number): void {
  single[0] = Math.abs(scale);
  // It counts from the smallest exponent, -14, because the mantissa's leading 1 carries into the exponent's bits.
  const exponent = Math.max(((singleBits[0] as number) >> 23) - 127 + 14, 0);
  const bits = (exponent << 10) + Math.round(Math.abs(scale) * (MANTISSA_FACTORS[exponent] as number));
  bytes[to] = bits;
  bytes[to + 1] = (bits >> 8) | (scale < 0 ? 0x80 : 0);
}
