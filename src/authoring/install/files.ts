import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join, posix, sep } from "node:path";
import { SkillgateError } from "../../util/errors.js";
import { fingerprintOf } from "../../util/fingerprint.js";

export const MEBIBYTE = 2 ** 20;

export const LIMITS = {
  skillFiles: 5000,
  skillBytes: 100 * MEBIBYTE,
  sourceFiles: 200_000,
  /** This limits a download, and also all that one command takes from a source. */
  sourceBytes: 500 * MEBIBYTE,
  gitSeconds: 300,
  silentSeconds: 120,
  previousVersions: 3,
  /** How long an old version's folder is kept, so that turns which are using it can finish. */
  graceMinutes: 60,
};

export interface Entry {
  /** The path has forward slashes on every system. */
  path: string;
  kind: "file" | "executable" | "link" | "other";
  size: number;
  /** What `Tree.read` finds the content by: a git object id, or an absolute path. */
  id: string;
}

/** The files of a commit or a folder. A link's content is its target. */
export interface Tree {
  entries: Entry[];
  read(entries: Entry[]): Buffer[];
}

/** Tools make these files, not a skill's author, so they are not installed and do not count as edits. */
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

export interface SkillFile extends Entry {
  content: Buffer;
}

// This matches the names that Windows refuses, and also "." and "..", the short name of .git, and invalid UTF-8.
const unportable = /^$|[<>:"\\|?*\p{Cc}\uFFFD]|[. ]$|^(con|prn|aux|nul|(com|lpt)[\d¹²³]) *(\.|$)|^git~\d+$/iu;

export function checkPortable(path: string): void {
  if (path.split("/").some((name) => unportable.test(name) || Buffer.byteLength(name) > 255))
    throw new SkillgateError(`${JSON.stringify(path)} is not a file name that every system allows.`);
}

/** A file that installing makes, and the source does not have. */
export function writtenFile(path: string, content: Buffer): SkillFile {
  return { path, kind: "file", size: content.length, id: "", content };
}

/** Throws if a skill's folder may not hold these files. */
export function checkSkillFiles(files: Entry[]): void {
  if (files.length > LIMITS.skillFiles) throw new SkillgateError(`It has more than ${LIMITS.skillFiles} files.`);
  if (sizeOf(files) > LIMITS.skillBytes) throw new SkillgateError(`It is over ${LIMITS.skillBytes / MEBIBYTE} MiB.`);
  checkNames(files);
}

function checkNames(files: Entry[]): void {
  const spellings = new Map<string, string>();
  for (const { path } of files) {
    checkPortable(path);
    for (let part = path; part !== "."; part = posix.dirname(part)) {
      const key = part.normalize().toLowerCase();
      const other = spellings.get(key) ?? part;
      if (other !== part) throw new SkillgateError(`"${other}" and "${part}" are one name on Windows and macOS.`);
      spellings.set(key, part);
    }
  }
}

export function sizeOf(entries: Entry[]): number {
  return entries.reduce((sum, { size }) => sum + size, 0);
}

/** The content hash in the lock file. It covers names and bytes but not modes, since Windows has no executable bit. */
export function hashOf(files: SkillFile[]): string {
  const named = files.map(({ path, content }) => ({ path: path.normalize(), content }));
  named.sort((a, b) => (a.path < b.path ? -1 : 1));
  return fingerprintOf(...named.flatMap(({ path, content }) => [path, content]));
}

export function withContent(entries: Entry[], contents: Buffer[]): SkillFile[] {
  return entries.map((entry, at) => ({ ...entry, content: contents[at] as Buffer }));
}

export function readFolder(folder: string): SkillFile[] {
  const { entries, read } = folderTree(folder);
  return withContent(entries, read(entries));
}
