// Reads ggml's blocks as its specification describes them, sharing no code with the converter.

function halfAt(bytes, at) {
  const bits = bytes.readUInt16LE(at);
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  return (bits & 0x8000 ? -1 : 1) * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

/** The 32 values of the Q8_0 or Q4_0 block that starts at `start`. */
export function readBlock(type, bytes, start = 0) {
  const levelAt = (at) =>
    type === "Q8_0" ? bytes.readInt8(start + 2 + at) : ((bytes[start + 2 + (at % 16)] >> (at < 16 ? 0 : 4)) & 15) - 8;
  return Array.from({ length: 32 }, (_, at) => halfAt(bytes, start) * levelAt(at));
}
