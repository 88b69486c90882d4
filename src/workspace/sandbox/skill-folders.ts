import { lstatSync, mkdirSync, readdirSync, rmdirSync, symlinkSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { SkillgateError } from "../../util/errors.js";
import type { SkillFolder } from "./command.js";
import { entriesOf } from "./host-paths.js";

/**
 * The paths in a skill that a command may not see: mcp.json and dot-files may hold keys, and evals hold the expected
 * answers.
 */
export function hiddenPaths(folder: string, isTop = true): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    const isSecret = /^(\..*|mcp\.json)$/is.test(entry.name) || (isTop && /^(evals|test_cases)$/i.test(entry.name));
    if (isSecret || entry.isSocket() || entry.isFIFO()) return [path];
    // Installed packages need their .bin and .pnpm folders.
    return entry.isDirectory() && entry.name !== "node_modules" ? hiddenPaths(path, false) : [];
  });
}

/** Creates skills/ in the workspace, with a link to each of `linked`. Returns a function that removes it again. */
export function placeSkills(workspace: string, linked: readonly SkillFolder[]): () => void {
  const place = join(workspace, "skills");
  // A command that was killed may have left the folder behind.
  if (!clear(place)) {
    throw new SkillgateError(`The name "skills" is kept for the loaded skills. Move ${place} out of the way.`);
  }
  mkdirSync(place);
  for (const { name, folder } of linked) symlinkSync(folder, join(place, name), "junction");
  return () => void clear(place);
}

/** Removes our own links and folder, never a person's files. */
function clear(place: string): boolean {
  const stats = lstatSync(place, { throwIfNoEntry: false });
  if (!stats) return true;
  if (!stats.isDirectory()) return false;
  for (const entry of entriesOf(place)) if (entry.isSymbolicLink()) unlinkSync(join(place, entry.name));
  if (readdirSync(place).length > 0) return false;
  rmdirSync(place);
  return true;
}
