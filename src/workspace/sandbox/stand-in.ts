import { randomUUID } from "node:crypto";
import { chmodSync, statSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export function scratchFile(text: string, scratch: string): string {
  const file = join(scratch, randomUUID());
  writeFileSync(file, text);
  return file;
}

/**
 * Makes an unreadable file with the size and time of another, to mount over it. Git takes it for unchanged, where with
 * /dev/null in that place `git diff` and `git commit -a` would fail.
 */
export function standInFor(file: string, scratch: string): string {
  const { size, mtime, mtimeMs, mode } = statSync(file);
  const standIn = scratchFile("", scratch);
  truncateSync(standIn, size);
  utimesSync(standIn, mtime, mtimeMs / 1000);
  chmodSync(standIn, mode & 0o100);
  return standIn;
}
