import { statSync } from "node:fs";

// File times are coarse, so a second write this soon after the first might not change them.
const SETTLE_MILLISECONDS = 20;

/** The files and folders that one reading of the catalog rested on. */
export class Stamps {
  readonly #seen = new Map<string, string>();

  /** Equal for two looks at a file or folder only if it has not changed between them. */
  of(path: string): string {
    const stamp = stampOf(path);
    this.#seen.set(path, stamp);
    return stamp;
  }

  areCurrent(): boolean {
    for (const [path, stamp] of this.#seen) if (stampOf(path) !== stamp) return false;
    return true;
  }
}

export function stampOf(path: string): string {
  try {
    const { size, mtimeMs, ctimeMs, ino } = statSync(path);
    const isFresh = Math.abs(Date.now() - ctimeMs) < SETTLE_MILLISECONDS;
    return `${size}:${mtimeMs}:${ctimeMs}:${ino}${isFresh ? `:${performance.now()}` : ""}`;
  } catch (error) {
    return String((error as NodeJS.ErrnoException).code);
  }
}
