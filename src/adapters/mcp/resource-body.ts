import { isUtf8 } from "node:buffer";

// The SDK's clients close a stdio connection at a message above 10 MB, and base64 adds a third.
export const MAX_BYTES = 7 * 1024 * 1024;

/** A file as the text that a model can read, unless it is binary, or JSON's escapes would make it too large. */
export function asText(bytes: Buffer): string | undefined {
  if (!isUtf8(bytes) || bytes.includes(0)) return undefined;
  const text = bytes.toString();
  return Buffer.byteLength(JSON.stringify(text)) <= (MAX_BYTES * 4) / 3 ? text : undefined;
}
