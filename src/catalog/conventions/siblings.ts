import { readFileSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { directDependencies } from "../dependencies.js";
import type { Skill } from "../skill.js";
import type { CatalogView } from "../view.js";
import { locate, pathsIn, relativePath, type WrittenPath } from "./written-paths.js";

const SCANNED = { files: 200, bytes: 256 * 1024, type: /\.(md|sh|py|[cm]?[jt]s)$/i };
// Each one is a mount for every command.
const MAX_REACHABLE_SIBLINGS = 32;
/** Codex writes `$skill`, and Claude Code `plugin:skill`. */
const skillName = /(?<![\w$:/.-])(?:\$|\$?[a-z][a-z0-9-]{0,63}:)[a-z][a-z0-9_-]{0,63}/g;

const pathsBySkill = new WeakMap<Skill, WrittenPath[]>();
const siblingsByCatalog = new WeakMap<CatalogView, WeakMap<Skill, Skill[]>>();

/** The paths in a skill's instructions, documents and scripts that lead out of its folder. */
function outwardPaths(skill: Skill): WrittenPath[] {
  let paths = pathsBySkill.get(skill);
  if (!paths) {
    const files = skill.files.filter((file) => SCANNED.type.test(file)).slice(0, SCANNED.files);
    const all = [...pathsIn(skill.body), ...files.flatMap((file) => pathsInFile(skill, file))];
    const outward = all.filter((path) => relativePath(path).startsWith(".."));
    paths = [...new Map(outward.map((path) => [path.root + path.rest, path])).values()];
    pathsBySkill.set(skill, paths);
  }
  return paths;
}

/** A `../` is taken to start from the file's own folder, and is restated to start from the skill's. */
function pathsInFile({ folder }: Skill, file: string): WrittenPath[] {
  const stats = statSync(join(folder, file), { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > SCANNED.bytes) return [];
  let text: string;
  try {
    text = readFileSync(join(folder, file), "utf8");
  } catch {
    // A file that cannot be read gives the model no path to follow.
    return [];
  }
  return pathsIn(text).flatMap((path) =>
    path.root === "parent" ? pathsIn(posix.join(posix.dirname(file), relativePath(path))) : [path],
  );
}

/** The other skills of the catalog that this one refers to: by a path, by name or as a dependency. */
export function siblingsOf(skill: Skill, catalog: CatalogView): Skill[] {
  const known = siblingsByCatalog.get(catalog) ?? new WeakMap<Skill, Skill[]>();
  const siblings = known.get(skill) ?? findSiblings(skill, catalog);
  siblingsByCatalog.set(catalog, known.set(skill, siblings));
  return siblings;
}

function findSiblings(skill: Skill, catalog: CatalogView): Skill[] {
  const siblings = new Set([
    ...outwardPaths(skill).flatMap((path) => locate(path, skill, catalog)?.skill ?? []),
    ...(skill.body.match(skillName) ?? []).flatMap((name) => catalog.resolve(name) ?? []),
    ...directDependencies(skill, (name) => catalog.find(name)),
  ]);
  return [...siblings].filter(({ name }) => name !== skill.name);
}

/** The skills whose files the model may use: the loaded ones, then those that they refer to, nearest first. */
export function reachableSkills(loaded: readonly Skill[], catalog: CatalogView): Skill[] {
  const reached = new Map(loaded.map((skill) => [skill.name, skill]));
  const limit = reached.size + MAX_REACHABLE_SIBLINGS;
  for (const skill of reached.values()) {
    if (reached.size >= limit) break;
    for (const sibling of siblingsOf(skill, catalog))
      if (!reached.has(sibling.name)) reached.set(sibling.name, sibling);
  }
  return [...reached.values()].slice(0, limit);
}
