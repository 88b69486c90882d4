import { posix } from "node:path";
import { SkillgateError } from "../../util/errors.js";
import { fingerprintOf } from "../../util/fingerprint.js";
import { LIMITS, MEBIBYTE } from "./limits.js";
import { type Entry, folderTree, type Tree } from "./tree.js";

export interface SkillFile extends Entry {
  content: Buffer;
}

// Besides what Windows refuses: "." and "..", git's short name there, and bytes that are not UTF-8.
const unportable = /^$|[<>:"\\|?*\p{Cc}\uFFFD]|[. ]$|^(con|prn|aux|nul|(com|lpt)[\d¹²³]) *(\.|$)|^git~\d+$/iu;

export function checkPortable(path: string): void {
  if (path.split("/").some((name) => unportable.test(name) || Buffer.byteLength(name) > 255))
    throw new SkillgateError(`${JSON.stringify(path)} is not a file name that every system allows.`);
}

/** What a skill's folder will hold, given its entries in the source. A link becomes a copy, which Windows allows too. */
export function filesToInstall(entries: Entry[], tree: Tree): Entry[] {
  const files: Entry[] = [];
  const take = (entry: Entry, path: string, followed: Entry[]): void => {
    if (files.length > LIMITS.skillFiles) throw new SkillgateError(`It has more than ${LIMITS.skillFiles} files.`);
    if (entry.kind !== "link") return void files.push({ ...entry, path });
    if (followed.includes(entry) || followed.length > 8 || entry.size > 4096)
      throw new SkillgateError(`The link ${entry.path} leads to no file.`);
    const written = String(tree.read([entry])[0]);
    const target = posix.join(posix.dirname(entry.path), written).replace(/\/$/, "");
    const reached = entries.filter((other) => other.kind !== "other" && `${other.path}/`.startsWith(`${target}/`));
    if (posix.isAbsolute(written) || reached.length === 0)
      throw new SkillgateError(`The link ${entry.path} leads to ${written}, which is no file of the skill.`);
    for (const other of reached) take(other, path + other.path.slice(target.length), [...followed, entry]);
  };
  for (const entry of entries) if (entry.kind !== "other") take(entry, entry.path, []);
  if (files.length > LIMITS.skillFiles) throw new SkillgateError(`It has more than ${LIMITS.skillFiles} files.`);
  if (sizeOf(files) > LIMITS.skillBytes) throw new SkillgateError(`It is over ${LIMITS.skillBytes / MEBIBYTE} MiB.`);
  checkNames(files);
  return files;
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

/** Names and bytes alone count, since Windows has no executable bit. */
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
