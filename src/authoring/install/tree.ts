import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join, sep } from "node:path";
import { SkillgateError } from "../../util/errors.js";
import { LIMITS } from "./limits.js";

export interface Entry {
  /** With forward slashes. */
  path: string;
  kind: "file" | "executable" | "link" | "other";
  size: number;
  /** Where its tree finds the content. */
  id: string;
}

/** The files of a commit or a folder. A link's content is its target. */
export interface Tree {
  entries: Entry[];
  read(entries: Entry[]): Buffer[];
}

/** Made by tools, not by a skill's author: neither installed nor counted as an edit. */
export const generated = /(^|\/)(\.git|node_modules|__pycache__|\.venv|\.DS_Store|Thumbs\.db)(\/|$)/i;

export function folderTree(root: string, skipped?: string): Tree {
  const entries: Entry[] = [];
  const folders = [""];
  for (const folder of folders) {
    for (const name of readdirSync(join(root, folder))) {
      const [path, id] = [folder + name, join(root, folder, name)];
      if (generated.test(name) || id === skipped) continue;
      const stats = lstatSync(id);
      const fileKind = stats.mode & 0o100 ? "executable" : "file";
      const kind = stats.isFile() ? fileKind : stats.isSymbolicLink() ? "link" : "other";
      if (stats.isDirectory()) folders.push(`${path}/`);
      else entries.push({ path, kind, size: stats.size, id });
    }
    checkFileCount(entries.length + folders.length);
  }
  const readOne = ({ kind, id }: Entry): Buffer =>
    kind === "link"
      ? Buffer.from(readlinkSync(id).replaceAll(sep, "/"))
      : kind === "other"
        ? Buffer.of()
        : readFileSync(id);
  return { entries, read: (wanted) => wanted.map(readOne) };
}

export function checkFileCount(count: number): void {
  if (count > LIMITS.sourceFiles) throw new SkillgateError(`The source has more than ${LIMITS.sourceFiles} files.`);
}
