import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";

const POLL_MILLISECONDS = 200;

type Release = () => void;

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

/** SQLite's file lock is used because the system frees it when a process dies, however it dies. */
export function tryLockDownload(name: string, cacheFolder: string): Release | undefined {
  const folder = join(cacheFolder, "locks");
  mkdirSync(folder, { recursive: true });
  const database = new Database(join(folder, name.replace(/[^\w.-]/g, "_")), { timeout: 0 });
  try {
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return () => void database.close();
  } catch (error) {
    database.close();
    if ((error as { code?: string }).code === "SQLITE_BUSY") return undefined;
    throw error;
  }
}
