import { join } from "node:path";
import { Catalog } from "../../catalog/catalog.js";
import { type DependencyError, unmetDependencies } from "../../catalog/dependencies.js";
import type { LockEntry, Release } from "../../catalog/lock-file.js";
import { skillKey } from "../../catalog/names.js";
import type { Skill } from "../../catalog/skill.js";
import { isInside } from "../../util/paths.js";
import type { Entries, Library } from "./library.js";

/** The skills of a catalog that were not installed, by key. */
function otherSkills({ entries }: Catalog, home: string): Map<string, Skill> {
  const others = entries.flatMap(({ skill }) =>
    skill && !isInside(join(home, "installed"), skill.path) ? [skill] : [],
  );
  return new Map(others.reverse().map((skill) => [skillKey(skill.name), skill]));
}

/** Gives a check of which skills would have unmet dependencies with other entries, and have none now. */
export function dependencyCheck(library: Library): (entries: Entries) => Map<string, DependencyError> {
  const others = otherSkills(new Catalog(library.config), library.config.home);
  const broken = (entries: Entries): Map<string, DependencyError> => {
    // A thread may have any of the versions that are being rolled out: each alone and all together are tried.
    const rolling = [...entries].filter(([, { rollout }]) => rollout).map(([name]) => name);
    const errors = new Map<string, DependencyError>();
    for (const moved of [[], ...rolling.map((name) => [name]), ...(rolling.length > 1 ? [rolling] : [])]) {
      const pick = (name: string, { current, rollout }: LockEntry): Release =>
        rollout && moved.includes(name) ? rollout.next : current;
      const skills = new Map(others);
      for (const [name, entry] of entries)
        for (const skill of library.skillsOf(name, pick(name, entry))) skills.set(skillKey(skill.name), skill);
      for (const [path, error] of unmetDependencies(skills)) errors.set(path, error);
    }
    return errors;
  };
  const before = broken(library.entries);
  return (entries) => new Map([...broken(entries)].filter(([path]) => !before.has(path)));
}

/** Says where an installed skill will not be the one in use, or hides another. */
export function warnOfShadows({ config, warnings }: Library, names: string[]): void {
  if (names.length === 0) return;
  if (config.namedFolders) {
    warnings.add("Installed skills are not in use while --skills, SKILLGATE_SKILLS or `skills` names other folders.");
    return;
  }
  const catalog = new Catalog(config);
  const others = otherSkills(catalog, config.home);
  for (const name of names) {
    const other = others.get(name);
    if (!other) continue;
    const winner = catalog.entries.find(({ skill }) => skill && skillKey(skill.name) === name);
    warnings.add(
      winner?.skill === other
        ? `The installed ${name} is shadowed here: ${other.path} is used in its place.`
        : `The installed ${name} shadows ${other.path}.`,
    );
  }
}
