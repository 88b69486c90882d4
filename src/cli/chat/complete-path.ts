import { readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { CompleterResult } from "node:readline";

/** An @ within a word, as in an email address, starts no path. */
const mentionAtEnd = /(?<![\w.])@(?:"([^"]*)|([^\s"@]*))$/;
const needsQuotes = /[^\p{L}\p{M}\p{N}_./~-]/u;

/**
 * Completes the `@path` or `@"a path` before the cursor, one folder at a time, as a shell does. It is
 * looked for in the first of `bases` that has a match.
 */
export function completePath(line: string, bases: string[]): CompleterResult | undefined {
  const [typed, quoted, bare] = mentionAtEnd.exec(line) ?? [];
  if (typed === undefined) return undefined;
  const path = quoted ?? bare ?? "";
  const parent = path.slice(0, path.lastIndexOf("/") + 1);
  const start = path.slice(parent.length);
  const folder = parent.replace(/^~(?=\/)/, homedir());
  const entries = bases.map((base) => entriesOf(resolve(base, folder), start)).find(({ length }) => length > 0) ?? [];
  const choices = entries.map(({ name, isFolder }) => {
    const quote = quoted !== undefined || needsQuotes.test(parent + name) ? '"' : "";
    return `@${quote}${parent}${name}${isFolder ? "/" : `${quote} `}`;
  });
  return [choices, typed];
}

function entriesOf(folder: string, start: string): { name: string; isFolder: boolean }[] {
  // A name with a quote cannot be written after @, and a control character would reach the terminal.
  const isOffered = (name: string): boolean =>
    name.startsWith(start) && (start !== "" || !name.startsWith(".")) && !/["\p{Cc}]/u.test(name);
  const isFolder = (name: string): boolean =>
    statSync(join(folder, name), { throwIfNoEntry: false })?.isDirectory() ?? false;
  try {
    return readdirSync(folder)
      .filter(isOffered)
      .map((name) => ({ name, isFolder: isFolder(name) }));
  } catch {
    // What has been typed so far may name no folder, or one that cannot be read.
    return [];
  }
}
