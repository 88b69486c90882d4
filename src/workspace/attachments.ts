// Copies the files and folders that a user attaches into a thread's own folder.

import { existsSync, lstatSync, readFileSync, realpathSync, statSync } from "node:fs";
import { copyFile, mkdir, writeFile } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, posix, relative, resolve, sep } from "node:path";
import { SkillgateError } from "../util/errors.js";
import { hashOfFile } from "../util/fingerprint.js";
import { isInside } from "../util/paths.js";
import { holdsKeys } from "./guarded-paths.js";
import { entriesOf } from "./sandbox/host-paths.js";

const MAX_FOLDER_FILES = 2000;
const MAX_FOLDER_MEGABYTES = 200;

/** Where each attached file went, by its real path, and a hash of what it then held. */
type Copies = Record<string, { name: string; hash: string }>;

/** The name that an attachment asks for: a relative path below the current folder is kept, and any other is cut. */
export function attachedName(source: string): string {
  const path = resolve(source);
  const isKept = !isAbsolute(source) && isInside(process.cwd(), path);
  const name = (isKept && relative(process.cwd(), path).replaceAll(sep, "/")) || basename(path);
  // The name "skills" is reserved for the loaded skills.
  return name.replace(/^skills(?=\/|$)/i, "$&-2");
}

/**
 * Copies a file or folder in, and gives its name there. A copy that has been edited is never overwritten: it stands for
 * its source until the source changes, which then gets a new name. `recordFile` remembers the copies between turns.
 */
export async function copyAttachment(
  source: string,
  recordFile: string,
  locate: (name: string) => string,
): Promise<string> {
  const stats = statSync(source, { throwIfNoEntry: false });
  if (!stats?.isFile() && !stats?.isDirectory()) throw new SkillgateError(`There is no file ${source}.`);
  const copies: Copies = existsSync(recordFile) ? JSON.parse(readFileSync(recordFile, "utf8")).copies : {};
  const real = realpathSync(source);
  let name = attachedName(source);
  if (stats.isFile()) name = await copyOnce(real, name, copies, locate);
  else for (const file of filesOf(real)) await copyOnce(join(real, file), `${name}/${file}`, copies, locate);
  await mkdir(dirname(recordFile), { recursive: true, mode: 0o700 });
  await writeFile(recordFile, JSON.stringify({ version: 1, copies }));
  return name;
}

async function copyOnce(
  source: string,
  wanted: string,
  copies: Copies,
  locate: (name: string) => string,
): Promise<string> {
  const hash = await hashOfFile(source);
  const earlier = copies[source];
  const { dir, name: stem, ext } = posix.parse(wanted);
  const isSamePlace = earlier !== undefined && posix.dirname(earlier.name) === (dir || ".");
  if (isSamePlace && earlier.hash === hash && existsSync(locate(earlier.name))) return earlier.name;
  for (let copy = 1; ; copy++) {
    const name = copy === 1 ? wanted : posix.join(dir, `${stem}-${copy}${ext}`);
    const target = join(locate(dir), posix.basename(name));
    const taken = lstatSync(target, { throwIfNoEntry: false });
    const held = taken?.isFile() ? await hashOfFile(target) : undefined;
    const isUnedited = name === earlier?.name && held === earlier.hash;
    if (taken && held !== hash && !isUnedited) continue;
    await mkdir(dirname(target), { recursive: true });
    if (held !== hash) await copyFile(source, target);
    copies[source] = { name, hash };
    return name;
  }
}

/** A folder's files, apart from links, keys, git's data and installed packages. */
function filesOf(root: string): string[] {
  const files: string[] = [];
  let bytes = 0;
  const visit = (prefix: string): void => {
    for (const entry of entriesOf(join(root, prefix))) {
      const path = join(root, prefix, entry.name);
      if (/^(\.git|node_modules|\.venv|__pycache__)$/.test(entry.name) || holdsKeys(root, path)) continue;
      if (entry.isDirectory()) visit(`${prefix}${entry.name}/`);
      if (!entry.isFile()) continue;
      bytes += statSync(path).size;
      if (files.push(prefix + entry.name) > MAX_FOLDER_FILES || bytes > MAX_FOLDER_MEGABYTES * 2 ** 20) {
        throw new SkillgateError(
          `${root} is too large to copy (over ${MAX_FOLDER_FILES} files or ${MAX_FOLDER_MEGABYTES} MB). To work in it, start with --dir ${root}`,
        );
      }
    }
  };
  visit("");
  return files;
}
