import coerce from "semver/functions/coerce.js";
import satisfies from "semver/functions/satisfies.js";
import { SkillgateError } from "../util/errors.js";
import { skillKey } from "./names.js";
import type { Skill } from "./skill.js";

type Find = (name: string) => Skill | undefined;

const MAX_CHAIN_LENGTH = 100;

export class DependencyError extends SkillgateError {
  /** @param involved The skills whose files, taken together, are at fault. */
  constructor(
    message: string,
    readonly involved: Skill[],
  ) {
    super(message);
  }
}

/** The skills that it depends on directly. A skill named like the package that it wraps does not depend on itself. */
export function directDependencies(skill: Skill, find: Find): Skill[] {
  return skill.dependencies.flatMap(({ name, optional }) => {
    const found = find(name);
    return found && !(optional && found === skill) ? [found] : [];
  });
}

/** Lists everything that the skill depends on, dependencies first, and ends with the skill itself. */
export function loadOrder(skill: Skill, find: Find): Skill[] {
  const order = new Set<Skill>();
  const visit = (current: Skill, chain: Skill[]): void => {
    if (order.has(current)) return;
    const path = [...chain, current];
    if (chain.includes(current)) {
      throw new DependencyError(`Its dependencies form a cycle: ${path.map(({ name }) => name).join(" → ")}.`, path);
    }
    if (path.length > MAX_CHAIN_LENGTH)
      throw new DependencyError(`Its dependencies go over ${MAX_CHAIN_LENGTH} deep.`, path);
    checkDependencies(current, find, path);
    for (const dependency of directDependencies(current, find)) visit(dependency, path);
    order.add(current);
  };
  visit(skill, []);
  return [...order];
}

/**
 * Finds the skills whose dependencies the others cannot meet. It takes skills by `skillKey`, and returns errors by
 * path.
 */
export function unmetDependencies(byKey: ReadonlyMap<string, Skill>): Map<string, DependencyError> {
  const unmet = new Map<string, DependencyError>();
  for (const skill of byKey.values()) {
    try {
      loadOrder(skill, (name) => byKey.get(skillKey(name)));
    } catch (error) {
      if (!(error instanceof DependencyError)) throw error;
      unmet.set(skill.path, error);
    }
  }
  return unmet;
}

/** Whether a declared version, which may be as loose as "1.2", is within a semver range. */
export function meetsRange(version: string | undefined, range: string): boolean {
  return satisfies(coerce(version, { includePrerelease: true, loose: true }) ?? "", range, { includePrerelease: true });
}

function checkDependencies(skill: Skill, find: Find, path: Skill[]): void {
  for (const { name, range, optional } of skill.dependencies) {
    const found = find(name);
    if (!found && !optional) {
      throw new DependencyError(`"${skill.name}" needs the skill "${name}", which is missing.`, path);
    }
    if (!found || !range || skillKey(name) === skillKey(skill.name)) continue;
    if (!meetsRange(found.version, range)) {
      const actual = found.version ? `is version ${found.version}` : "states no version";
      throw new DependencyError(`"${skill.name}" needs ${name} ${range}, but that skill ${actual}.`, [...path, found]);
    }
  }
}
