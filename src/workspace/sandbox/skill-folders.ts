import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  rmdirSync,
  statSync,
  symlinkSync,
  unlinkSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { SkillgateError } from "../../util/errors.js";
import { isInside } from "../../util/paths.js";
import type { Command } from "./command.js";
import { entriesOf } from "./host-paths.js";
import { shareSetUp } from "./share-set-up.js";

interface SkillPlace {
  folder: string;
  /** Where it appears in the workspace. */
  place: string;
}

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

/** Whether a loaded skill can appear at this path without hiding anything of the user's. */
export function isPlaceFree(path: string): boolean {
  const stats =
    existsSync(dirname(path)) && statSync(dirname(path)).isDirectory() && lstatSync(path, { throwIfNoEntry: false });
  return !stats || (stats.isDirectory() && entriesOf(path).length === 0);
}

/** Where each loaded skill appears. In a user's folder, what is already at such a place stays in sight. */
export function skillPlaces({ workspace, skills, isUsersFolder }: Command): SkillPlace[] {
  const named = join(workspace, "skills");
  // A file of that name leaves no room for them.
  if (isUsersFolder && statSync(named, { throwIfNoEntry: false })?.isFile()) return [];
  const parent = isUsersFolder && existsSync(named) ? realpathSync(named) : named;
  const places = skills.map(({ name, folder }) => ({ folder, place: join(parent, name) }));
  return isUsersFolder ? places.filter(({ place }) => isInside(workspace, place) && isPlaceFree(place)) : places;
}

/**
 * Makes the mount points for the loaded skills, or else links to them. Returns a function that removes them again. They
 * are shared, since removing one would undo the mounts of a sandbox that is kept for its server.
 */
export function placeSkills(command: Command, hasMounts: boolean): () => void {
  const skills = skillPlaces(command);
  if (!command.isUsersFolder) {
    return shareSetUp(command.workspace, () => placeInOwnFolder(command.workspace, hasMounts ? [] : skills));
  }
  const removals = skills.flatMap(({ folder, place }) => [
    shareSetUp(dirname(place), () => makeIfMissing(dirname(place))),
    shareSetUp(place, () => makeIfMissing(place, hasMounts ? undefined : folder)),
  ]);
  return () => {
    for (const remove of removals.splice(0).reverse()) remove();
  };
}

function placeInOwnFolder(workspace: string, linked: SkillPlace[]): () => void {
  const parent = join(workspace, "skills");
  // A command that was killed may have left the folder behind.
  if (!clear(parent)) {
    throw new SkillgateError(`The name "skills" is kept for the loaded skills. Move ${parent} out of the way.`);
  }
  mkdirSync(parent);
  for (const { folder, place } of linked) symlinkSync(folder, place, "junction");
  return () => void clear(parent);
}

/** Makes a folder, or a link to `target`. Only what this made is removed afterwards, and a folder only if it is empty. */
function makeIfMissing(path: string, target?: string): () => void {
  if (existsSync(path)) return () => {};
  if (target) symlinkSync(target, path, "junction");
  else mkdirSync(path);
  return () => {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (target && stats?.isSymbolicLink()) unlinkSync(path);
    else if (stats?.isDirectory() && isPlaceFree(path)) rmdirSync(path);
  };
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
