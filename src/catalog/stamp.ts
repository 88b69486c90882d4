import { type Stats, statSync } from "node:fs";

// File times are coarse, so a second write this soon after the first might not change them.
const settleMilliseconds = 20;

/** Equal for two looks at a file or folder only if it has not changed between them. */
export function stampOf(path: string): string {
  const stats: Stats | undefined = statSync(path, { throwIfNoEntry: false });
  if (!stats) return "";
  const isFresh = Math.abs(Date.now() - stats.ctimeMs) < settleMilliseconds;
  return `${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}:${stats.ino}${isFresh ? `:${performance.now()}` : ""}`;
}
