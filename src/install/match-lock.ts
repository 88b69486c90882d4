import { existsSync } from "node:fs";
import { type LockEntry, type Release, readLock } from "../catalog/lock-file.js";
import { ApprovalNeeded, SkillgateError, UsageError } from "../errors.js";
import { releasesInUse } from "./library.js";
import { dependencyCheck, warnOfShadows } from "./neighbours.js";
import { fetchPinned } from "./pinned.js";
import { faultOf, type Outcome, objectionToEdits, review, type Session, warnOfEdits } from "./review.js";
import { checkPortable } from "./skill-files.js";
import { publicLocation } from "./source.js";

/** Makes the library what a lock file says: all of it, or nothing. */
export async function matchLock(session: Session, path: string): Promise<Outcome[]> {
  const { library } = session;
  if (!existsSync(path)) throw new UsageError(`There is no lock file ${path}.`);
  const wanted = new Map(Object.entries(readLock(path).skills));
  for (const name of wanted.keys()) checkPortable(name);
  for (const [name, entry] of library.entries) {
    const objection = objectionToEdits(session, name, releasesInUse(entry));
    if (objection) throw new SkillgateError(`${name}: ${objection}`);
  }
  const versions = [...wanted].flatMap(([name, entry]) => releasesInUse(entry).map((release) => ({ name, release })));
  await fetchPinned(
    library,
    versions.filter(({ name, release }) => library.state(name, release) !== "intact"),
  );
  for (const { name, release } of versions) {
    const fault = faultOf(library, name, release);
    if (fault) throw new SkillgateError(`${name}: ${fault}`);
  }

  const outcomes: Outcome[] = [];
  for (const { name, release } of versions) {
    const [before, { rollout }] = [library.entries.get(name)?.current, wanted.get(name) as LockEntry];
    const status = !before ? "installed" : before.hash === release.hash ? "unchanged" : "updated";
    const planned: Outcome =
      release === rollout?.next ? { name, status: "rolling out", percent: rollout.percent } : { name, status };
    const outcome = await review(session, planned, storable(release));
    if (outcome.status === "needs trust") throw new ApprovalNeeded(`Nothing was changed. ${name}: ${outcome.reason}`);
    outcomes.push(outcome);
  }

  const before = library.entries;
  const entries = new Map([...wanted].map(([name, entry]) => [name, storableEntry(entry)]));
  // What is missing may be in a project's own folder, so the lock file is followed all the same.
  for (const { message } of dependencyCheck(library)(entries).values()) library.warnings.add(message);
  library.save(entries);
  for (const [name, entry] of before) {
    for (const release of releasesInUse(entry)) warnOfEdits(library, name, release);
    if (!wanted.has(name)) outcomes.push({ name, status: "removed", ...entry.current });
  }
  warnOfShadows(library, [...wanted.keys()]);
  return outcomes;
}

// Someone may have written a token into the lock file by hand.
function storable(release: Release): Release {
  return { ...release, source: publicLocation(release.source) };
}

function storableEntry({ current, previous, rollout }: LockEntry): LockEntry {
  return {
    current: storable(current),
    previous: previous.map(storable),
    rollout: rollout && { ...rollout, next: storable(rollout.next) },
  };
}
