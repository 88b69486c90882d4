import { createHash } from "node:crypto";
import { join } from "node:path";
import { type Release, tryLockFile } from "../util/file-lock.js";

/** Locks a thread for this process, or returns undefined if it is already locked. */
export function tryLockThread(home: string, thread: string): Release | undefined {
  return tryLockFile(join(home, "locks", createHash("sha256").update(thread).digest("hex").slice(0, 32)));
}
