import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { globSync } from "tinyglobby";
import { SkillgateError } from "../../../util/errors.js";
import { isInside } from "../../../util/paths.js";
import type { EvalCase } from "./schema.js";

const MAX_MEGABYTES_IN_CASE = 256;

/** The real path of a file or folder of the skill. No path or link may lead out. */
function pathInSkill(folder: string, written: string): string {
  const path = written.replaceAll("\\", "/");
  // Some published files give paths from evals/.
  const candidates = [resolve(folder, path), resolve(folder, "evals", path)].filter((file) => isInside(folder, file));
  const found = candidates.find((file) => existsSync(file));
  if (!found && isInside(folder, resolve(folder, path)))
    throw new SkillgateError(`There is no file ${written} in the skill's folder.`);
  if (found && isInside(realpathSync(folder), realpathSync(found))) return realpathSync(found);
  throw new SkillgateError(`${written} is outside the skill's folder.`);
}

export function readInSkill(folder: string, written: string, mostMegabytes = 64): Buffer {
  const path = pathInSkill(folder, written);
  const stats = statSync(path);
  if (!stats.isFile()) throw new SkillgateError(`${written} is not a regular file.`);
  if (stats.size > mostMegabytes * 2 ** 20) throw new SkillgateError(`${written} is larger than ${mostMegabytes} MB.`);
  return readFileSync(path);
}

/** A case's files, by their paths in the workspace: the bare name, unless two files share one. */
export function inputFiles(folder: string, { files }: EvalCase): Map<string, Buffer> {
  const entries = files.map((file) => (typeof file === "string" ? { path: file } : file));
  const nameOf = (path: string): string => basename(path.replaceAll("\\", "/"));
  let bytes = 0;
  const read = (path: string): Buffer => {
    const content = readInSkill(folder, path);
    bytes += content.length;
    if (bytes > MAX_MEGABYTES_IN_CASE * 2 ** 20)
      throw new SkillgateError(`The case's files are larger than ${MAX_MEGABYTES_IN_CASE} MB in all.`);
    return content;
  };
  return new Map(
    entries.flatMap(({ path, content }): [string, Buffer][] => {
      if (content !== undefined) return [[path, Buffer.from(content)]];
      const isShared = entries.some((other) => other.path !== path && nameOf(other.path) === nameOf(path));
      const name = isShared ? path.replaceAll("\\", "/") : nameOf(path);
      const cwd = pathInSkill(folder, path);
      if (!statSync(cwd).isDirectory()) return [[name, read(path)]];
      const inner = globSync("**", { cwd, followSymbolicLinks: false }).sort();
      return inner.map((file) => [`${name}/${file}`, read(join(path, file))]);
    }),
  );
}
