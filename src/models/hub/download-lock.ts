import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Release, tryLockFile } from "../../util/file-lock.js";

const POLL_MILLISECONDS = 200;

interface LockOptions {
  cacheFolder: string;
  signal?: AbortSignal;
  /** Called once, if another process is fetching the same model. */
  onWait?: () => void;
}

/** Waits until no other process is fetching the named model, and keeps the others out until it is released. */
export async function lockDownload(name: string, { cacheFolder, signal, onWait }: LockOptions): Promise<Release> {
  let release = tryLockDownload(name, cacheFolder);
  if (!release) onWait?.();
  while (!release) {
    await sleep(POLL_MILLISECONDS, undefined, { signal });
    release = tryLockDownload(name, cacheFolder);
  }
  return release;
}

export function tryLockDownload(name: string, cacheFolder: string): Release | undefined {
  return tryLockFile(join(cacheFolder, "locks", name.replace(/[^\w.-]/g, "_")));
}
