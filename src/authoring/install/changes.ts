import { isUtf8 } from "node:buffer";
import { existsSync } from "node:fs";
import { createTwoFilesPatch } from "diff";
import { readFolder } from "./skill-files.js";

export interface Changes {
  files: { path: string; change: "added" | "changed" | "removed" }[];
  /** Unified, of SKILL.md and the code. */
  diff: string;
}

const shownInFull = /(^|\/)(skill\.md$|(scripts|bin)\/)/i;

export function changesBetween(oldFolder: string, newFolder: string, codeFiles: string[]): Changes {
  const contents = (folder: string): Map<string, Buffer> =>
    new Map((existsSync(folder) ? readFolder(folder) : []).map(({ path, content }) => [path, content]));
  const [before, after] = [contents(oldFolder), contents(newFolder)];
  const changes: Changes = { files: [], diff: "" };
  for (const path of [...new Set([...before.keys(), ...after.keys()])].sort()) {
    const [old, now] = [before.get(path), after.get(path)];
    if (old && now?.equals(old)) continue;
    changes.files.push({ path, change: old && now ? "changed" : old ? "removed" : "added" });
    if (shownInFull.test(path) || codeFiles.some((file) => `/${path}`.endsWith(`/${file}`)))
      changes.diff += patch(path, old, now);
  }
  return changes;
}

function patch(path: string, old: Buffer = Buffer.of(), now: Buffer = Buffer.of()): string {
  if (![old, now].every((bytes) => isUtf8(bytes) && bytes.length < 2 ** 20)) return `${path} is binary or large.\n`;
  const text = createTwoFilesPatch(`a/${path}`, `b/${path}`, `${old}`, `${now}`, undefined, undefined, {
    context: 3,
    maxEditLength: 2000,
  });
  return text?.replace(/^=+\n/, "") ?? `${path} has too many changes to show.\n`;
}
