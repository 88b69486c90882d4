import { createHash } from "node:crypto";

/** A SHA-256 hash of the parts. Each is prefixed with its length, so that ("ab", "c") differs from ("a", "bc"). */
export function fingerprintOf(...parts: (string | Uint8Array)[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(`${part.length}:`).update(part);
  return hash.digest("hex");
}
