import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { hashOf, type SkillFile, withContent } from "./skill-files.js";
import { folderTree } from "./tree.js";

export interface LocalChanges {
  isEdited: boolean;
  /** New files that are no edit: a cache, a database, a recording. */
  data: string[];
}

// Instructions and code are a person's work, except in a tool's own dot-folder.
const authored = /^(?!\.|.*\/\.).*(\.(md|[cm]?[jt]s|py|sh)|(^|\/)mcp\.json)$/i;

// Beside the folder. No skill's key has "_", and the number is the format's version.
const listOf = (folder: string): string => join(dirname(folder), "files_1.txt");

export function noteInstalledFiles(folder: string, files: SkillFile[]): void {
  writeFileSync(listOf(folder), files.map(({ path }) => path.normalize()).join("\n"));
}

/** How a version's folder differs from what was installed. Without its list of files, any difference is an edit. */
export function localChanges(folder: string, hash: string): LocalChanges {
  const { entries, read } = folderTree(folder);
  const installed = existsSync(listOf(folder)) && new Set(readFileSync(listOf(folder), "utf8").split("\n"));
  const isData = (path: string): boolean => installed && !installed.has(path.normalize()) && !authored.test(path);
  const own = entries.filter(({ path }) => !isData(path));
  return {
    isEdited: !hashOf(withContent(own, read(own))).startsWith(hash),
    data: entries.map(({ path }) => path).filter(isData),
  };
}
