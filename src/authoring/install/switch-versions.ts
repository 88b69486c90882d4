import { join } from "node:path";
import { Catalog } from "../../catalog/catalog.js";
import { type DependencyError, unmetDependencies } from "../../catalog/dependencies.js";
import type { LockEntry, Release } from "../../catalog/lock-file.js";
import { skillKey } from "../../catalog/names.js";
import type { Skill } from "../../catalog/skill.js";
import { isInside } from "../../util/paths.js";
import { LIMITS } from "./files.js";
import type { Entries, Library } from "./library.js";
import { type InstallSession, loadErrorOf, type Outcome, review, warnOfLeftBehind } from "./review.js";

/** A version whose folder has been written, and the lock file entry that would put it in use. */
export interface Proposal {
  outcome: Outcome;
  release: Release;
  entry: LockEntry;
  /** The skill that depends on this one, if that is why it is being installed. */
  neededBy?: string;
}

export function refused(name: string, reason: string): Outcome {
  return { name, status: "refused", reason };
}

/** The lock file entry once `current` has replaced the version in use, which is kept for a rollback. */
export function entryAfterSwitch(entry: LockEntry | undefined, current: Release): LockEntry {
  const earlier = entry ? [entry.current, ...entry.previous] : [];
  return { current, previous: earlier.filter(({ hash }) => hash !== current.hash).slice(0, LIMITS.previousVersions) };
}

/** Brings into use, in one step, the proposals that can be read, break no dependency and have the trust they need. */
export async function switchVersions(
  session: InstallSession,
  proposals: Proposal[],
  mayBreak = false,
): Promise<Outcome[]> {
  const { library } = session;
  const open = new Map(proposals.map((proposal) => [proposal.outcome.name, { ...proposal }]));
  const dropped: Outcome[] = [];
  const drop = (outcome: Outcome): void => {
    if (open.delete(outcome.name)) dropped.push(outcome);
    for (const [name, { neededBy }] of open)
      if (neededBy === outcome.name) drop({ name, status: outcome.status, reason: `It would come with ${neededBy}.` });
  };
  const proposed = (): Entries =>
    new Map([...library.entries, ...[...open].map(([name, { entry }]) => [name, entry] as const)]);
  const newlyBroken = dependencyCheck(library);
  const dropBreaking = (): void => {
    for (const { message, involved } of newlyBroken(proposed()).values()) {
      const blamed = involved.map(({ name }) => skillKey(name)).findLast((name) => open.has(name));
      if (blamed && !mayBreak) {
        drop(refused(blamed, message));
        dropBreaking();
        return;
      }
      library.warnings.add(message);
    }
  };

  for (const [name, { release }] of open) {
    const fault = loadErrorOf(library, name, release);
    if (fault) drop(refused(name, fault));
  }
  dropBreaking();
  for (const proposal of open.values()) {
    proposal.outcome = await review(session, proposal.outcome, proposal.release);
    if (proposal.outcome.status === "needs trust") drop(proposal.outcome);
  }
  dropBreaking();

  const outcomes = [...open.values()].map(({ outcome }) => outcome);
  if (open.size > 0) library.save(proposed());
  for (const { name, from } of outcomes) if (from) warnOfLeftBehind(library, name, from);
  warnOfShadows(
    library,
    outcomes.filter(({ status }) => status !== "unchanged").map(({ name }) => name),
  );
  return [...outcomes, ...dropped];
}

/** The skills of a catalog that were not installed, by key. */
function otherSkills({ entries }: Catalog, home: string): Map<string, Skill> {
  const others = entries.flatMap(({ skill }) =>
    skill && !isInside(join(home, "installed"), skill.path) ? [skill] : [],
  );
  return new Map(others.reverse().map((skill) => [skillKey(skill.name), skill]));
}

/** Returns a function that tells which skills a change to the lock file would leave with unmet dependencies. */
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

/** Warns if an installed skill is hidden by another of the same name, or hides one. */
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
