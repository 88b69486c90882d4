import { createHash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";

/**
 * Takes a thread for this process, or gives nothing if another has it. SQLite's file lock is used because the system
 * frees it when a process dies, however it dies.
 */
export function tryLockThread(home: string, thread: string): (() => void) | undefined {
  mkdirSync(join(home, "locks"), { recursive: true });
  const name = createHash("sha256").update(thread).digest("hex").slice(0, 32);
  const database = new Database(join(home, "locks", name), { timeout: 0 });
  try {
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return () => void database.close();
  } catch (error) {
    database.close();
    if ((error as { code?: string }).code === "SQLITE_BUSY") return undefined;
    throw error;
  }
}
