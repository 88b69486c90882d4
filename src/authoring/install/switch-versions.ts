import type { LockEntry, Release } from "../../catalog/lock-file.js";
import { skillKey } from "../../catalog/names.js";
import type { Entries } from "./library.js";
import { LIMITS } from "./limits.js";
import { dependencyCheck, warnOfShadows } from "./neighbours.js";
import { faultOf, type Outcome, review, type Session, warnOfLeftBehind } from "./review.js";

/** A version that has its folder, and the entry that would bring it into use. */
export interface Proposal {
  outcome: Outcome;
  release: Release;
  entry: LockEntry;
  /** The skill that brought it along. */
  neededBy?: string;
}

export function refused(name: string, reason: string): Outcome {
  return { name, status: "refused", reason };
}

export function succeeding(entry: LockEntry | undefined, current: Release): LockEntry {
  const earlier = entry ? [entry.current, ...entry.previous] : [];
  return { current, previous: earlier.filter(({ hash }) => hash !== current.hash).slice(0, LIMITS.previousVersions) };
}

/** Brings into use, in one step, the proposals that can be read, break no dependency and have the trust they need. */
export async function switchVersions(session: Session, proposals: Proposal[], mayBreak = false): Promise<Outcome[]> {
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
    const fault = faultOf(library, name, release);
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
