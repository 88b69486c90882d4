import { SkillgateError } from "../../util/errors.js";
import { fetchPinned } from "./match-lock.js";
import { installedNamed, revisionOf } from "./plugins/members.js";
import { proposeNext } from "./propose.js";
import {
  type InstallSession,
  type Outcome,
  refusalOverEdits,
  review,
  warnOfEdits,
  warnOfLeftBehind,
} from "./review.js";
import { dependencyCheck, entryAfterSwitch, refused, switchVersions } from "./switch-versions.js";

/** Starts a rollout of the source's newest version, or changes the percentage of the one in progress. */
export async function rollout(
  session: InstallSession,
  written: string,
  percent: number,
  ref?: string,
): Promise<Outcome[]> {
  const { library } = session;
  const name = oneSkill(session, written);
  const entry = library.entry(name);
  const status = "rolling out";
  if (entry.rollout) {
    const { next } = entry.rollout;
    if (ref !== undefined && ref !== next.ref)
      throw new SkillgateError(
        `Another version of ${name} is being rolled out. End that first: skillgate rollback ${name}`,
      );
    library.save(new Map(library.entries).set(name, { ...entry, rollout: { next, percent } }));
    const outcome: Outcome = {
      name,
      status,
      percent,
      ...next,
      from: entry.current,
      folder: library.folder(name, next),
    };
    if (library.skillsOf(name, next).every((skill) => library.isTrusted(skill))) return [outcome];
    // The version is already in use, so the rollout goes on even if trust is refused.
    return [{ ...(await review(session, outcome, next)), status, reason: undefined }];
  }
  const { proposals, refusals } = await proposeNext(session, [name], ref, { isRollout: true });
  const [first, ...dependencies] = proposals;
  if (first?.outcome.name !== name) return refusals;
  if (first.outcome.status === "unchanged")
    return [refused(name, `${entry.current.source} has no other version of it.`)];
  const outcome: Outcome = { ...first.outcome, status, percent };
  const proposal = { ...first, outcome, entry: { ...entry, rollout: { next: first.release, percent } } };
  return [...(await switchVersions(session, [proposal, ...dependencies])), ...refusals];
}

/** Ends a rollout by making its next version the current one. */
export async function promote(session: InstallSession, written: string): Promise<Outcome[]> {
  const name = oneSkill(session, written);
  const entry = session.library.entry(name);
  const release = entry.rollout?.next;
  if (!release) throw new SkillgateError(`${name} is not in a rollout. Start one: skillgate rollout ${name} 10`);
  const refusal = refusalOverEdits(session, name, [entry.current]);
  if (refusal) return [refused(name, refusal)];
  return switchVersions(session, [
    { outcome: { name, status: "promoted" }, release, entry: entryAfterSwitch(entry, release) },
  ]);
}

/** Ends a rollout, or else goes back one version. Local edits do not block it, since it is how a person recovers. */
export async function rollback(session: InstallSession, written: string): Promise<Outcome[]> {
  const { library, force } = session;
  const { names } = installedNamed(library, written);
  if (names.length > 1) return rollbackPlugin(session, written, names);
  const name = names[0] as string;
  const { current, previous, rollout } = library.entry(name);
  const outcome: Outcome = { name, status: "rolled back" };
  if (rollout) {
    library.save(new Map(library.entries).set(name, { current, previous }));
    warnOfLeftBehind(library, name, rollout.next);
    return [{ ...outcome, ...current, from: rollout.next, folder: library.folder(name, current) }];
  }
  const [release, ...earlier] = previous;
  if (!release) throw new SkillgateError(`${name} has no earlier version to go back to.`);
  // A home that was filled from a lock file has only the versions in use.
  if (library.state(name, release) === "missing") await fetchPinned(library, [{ name, release }]);
  warnOfEdits(library, name, release);
  return switchVersions(session, [{ outcome, release, entry: { current: release, previous: earlier } }], force);
}

/** Undoes the last command that changed a plugin: its changed skills go back, and those that it added are removed. */
async function rollbackPlugin(session: InstallSession, plugin: string, names: string[]): Promise<Outcome[]> {
  const { library, force } = session;
  const rolling = names.filter((name) => library.entry(name).rollout);
  if (rolling.length > 0) throw new SkillgateError(`End the rollout first: skillgate rollback ${plugin}:${rolling[0]}`);
  const revision = (name: string): number => revisionOf(library.entry(name).current);
  const latest = Math.max(...names.map(revision));
  const changed = names.filter((name) => revision(name) === latest);
  const proposals = changed.flatMap((name) => {
    const [release, ...previous] = library.entry(name).previous;
    const outcome: Outcome = { name, status: "rolled back" };
    return release ? [{ name, outcome, release, entry: { current: release, previous } }] : [];
  });
  const added = changed.filter((name) => !proposals.some((proposal) => proposal.name === name));
  if (added.length === names.length) throw new SkillgateError(`${plugin} has no earlier version to go back to.`);
  await fetchPinned(
    library,
    proposals.filter(({ name, release }) => library.state(name, release) === "missing"),
  );
  for (const { name, release } of proposals) warnOfEdits(library, name, release);
  const removed = added.map((name): Outcome => ({ name, status: "removed", ...library.entry(name).current }));
  const outcomes = await switchVersions(session, proposals, force);
  if (outcomes.some(({ reason }) => reason)) return outcomes;
  const rest = new Map([...library.entries].filter(([name]) => !added.includes(name)));
  for (const { message } of dependencyCheck(library)(rest).values()) library.warnings.add(message);
  library.save(rest);
  return [...outcomes, ...removed];
}

/** Threads are divided for each skill by itself, so a plugin's rollout would give them a mix of versions. */
function oneSkill({ library }: InstallSession, written: string): string {
  const [name = "", ...more] = installedNamed(library, written).names;
  if (more.length === 0) return name;
  throw new SkillgateError(`${written} is a plugin, and a rollout is for one skill, such as ${written}:${name}.`);
}
