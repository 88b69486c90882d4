import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { cp, rename, rm, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import { SkillgateError, UsageError } from "../../util/errors.js";
import { isInside } from "../../util/paths.js";
import { megabytesIn } from "./disk-cap.js";
import type { Home } from "./home.js";

/**
 * Copies a file or a folder into a home, in place of what is there, and gives its path below the home. By default that
 * is the path that it has below the person's own home folder.
 */
export async function importInto(home: Home, path: string, as: string | undefined, cap: number): Promise<string> {
  const source = resolve(path);
  if (!existsSync(source)) throw new SkillgateError(`There is no file or folder ${source}.`);
  const place = as?.replace(/^~[\\/]/, "") ?? relative(homedir(), source);
  const folder = home.create();
  const target = resolve(folder, place);
  if (target === folder || !isInside(folder, target)) {
    throw new UsageError(
      "Name something below your home folder, or give its place with --as, such as --as .config/gh.",
    );
  }
  let parent = dirname(target);
  while (!existsSync(parent)) parent = dirname(parent);
  if (realpathSync(parent) !== parent) {
    throw new SkillgateError(`~/${relative(folder, parent)} is a link in that home, so nothing is copied through it.`);
  }
  const used = await home.megabytes();
  const refuseIfOver = async (added: string): Promise<void> => {
    const replaced = existsSync(target) ? await megabytesIn(target) : 0;
    if (used - replaced + (await megabytesIn(added)) <= cap) return;
    throw new SkillgateError(`With ${source}, the home would pass its limit of ${cap} MB (sandbox.homeMegabytes).`);
  };
  await refuseIfOver(realpathSync(source));
  // The copy is made where no command can reach it. Links are followed, since their targets are closed to commands.
  const copy = join(dirname(folder), `import-${randomUUID()}`);
  const isCopyable = async (file: string): Promise<boolean> => {
    const found = existsSync(file) && (await stat(file));
    return found && (found.isFile() || found.isDirectory());
  };
  try {
    await cp(source, copy, { recursive: true, dereference: true, filter: isCopyable });
    await refuseIfOver(copy);
    mkdirSync(dirname(target), { recursive: true });
    await rm(target, { recursive: true, force: true });
    await rename(copy, target);
  } finally {
    await rm(copy, { recursive: true, force: true });
  }
  return relative(folder, target);
}
