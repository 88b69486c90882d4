import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";

/** A SHA-256 hash of the parts. Each is prefixed with its length, so that ("ab", "c") differs from ("a", "bc"). */
export function fingerprintOf(...parts: (string | Uint8Array)[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(`${part.length}:`).update(part);
  return hash.digest("hex");
}

const HASH_CHUNK_BYTES = 2 ** 20;

/** The SHA-256 of a file of any size. */
export async function hashOfFile(path: string, signal?: AbortSignal): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path, { highWaterMark: HASH_CHUNK_BYTES, signal })) hash.update(chunk);
  return hash.digest("hex");
}
