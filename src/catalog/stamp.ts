import { statSync } from "node:fs";

// File times are coarse, so a second write this soon after the first might not change them.
const SETTLE_MILLISECONDS = 20;

/**
 * A stamp is a file's size, times and inode. This class remembers the stamp of everything that one reading of the
 * catalog used, to tell cheaply whether any of it has changed.
 */
export class Stamps {
  readonly #seen = new Map<string, string>();

  /** Returns the path's stamp and remembers it. Two stamps are equal only if the file did not change between them. */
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
