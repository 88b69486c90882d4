import { SkillgateError } from "../../util/errors.js";
import { fetchPinned } from "./match-lock.js";
import { proposeNext } from "./propose.js";
import {
  type InstallSession,
  type Outcome,
  refusalOverEdits,
  review,
  warnOfEdits,
  warnOfLeftBehind,
} from "./review.js";
import { entryAfterSwitch, refused, switchVersions } from "./switch-versions.js";

/** Starts a rollout of the source's newest version, or changes the percentage of the one in progress. */
export async function rollout(
  session: InstallSession,
  name: string,
  percent: number,
  ref?: string,
): Promise<Outcome[]> {
  const { library } = session;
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
  const { proposals, refusals } = await proposeNext(session, [name], ref, true);
  const [first, ...dependencies] = proposals;
  if (first?.outcome.name !== name) return refusals;
  if (first.outcome.status === "unchanged")
    return [refused(name, `${entry.current.source} has no other version of it.`)];
  const outcome: Outcome = { ...first.outcome, status, percent };
  const proposal = { ...first, outcome, entry: { ...entry, rollout: { next: first.release, percent } } };
  return [...(await switchVersions(session, [proposal, ...dependencies])), ...refusals];
}

/** Ends a rollout by making its next version the current one. */
export async function promote(session: InstallSession, name: string): Promise<Outcome[]> {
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
export async function rollback(session: InstallSession, name: string): Promise<Outcome[]> {
  const { library, force } = session;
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
