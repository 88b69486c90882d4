import { existsSync } from "node:fs";
import { type LockEntry, type Release, readLock } from "../../catalog/lock-file.js";
import { ApprovalNeeded, SkillgateError, UsageError } from "../../util/errors.js";
import { checkPortable, hashOf } from "./files.js";
import { type Library, releasesInUse } from "./library.js";
import { Offer } from "./offer.js";
import { faultOf, type Outcome, objectionToEdits, review, type Session, warnOfLeftBehind } from "./review.js";
import { parseSource, publicLocation } from "./source.js";
import { dependencyCheck, warnOfShadows } from "./switch-versions.js";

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
    const planned = plan(name, release, library.entries.get(name), wanted.get(name) as LockEntry);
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
    const staying = releasesInUse(wanted.get(name)).map(({ hash }) => hash);
    for (const release of releasesInUse(entry))
      if (!staying.includes(release.hash)) warnOfLeftBehind(library, name, release);
    if (!wanted.has(name)) outcomes.push({ name, status: "removed", ...entry.current });
  }
  warnOfShadows(library, [...wanted.keys()]);
  return outcomes;
}

function plan(name: string, release: Release, before: LockEntry | undefined, { rollout }: LockEntry): Outcome {
  if (release === rollout?.next) return { name, status: "rolling out", percent: rollout.percent };
  if (!before) return { name, status: "installed" };
  if (before.current.hash !== release.hash) return { name, status: "updated" };
  return { name, status: before.rollout && !rollout ? "rolled back" : "unchanged" };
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

export interface Pinned {
  name: string;
  release: Release;
}

/** Gives versions that a lock file names their folders, fetching each commit once. */
export async function fetchPinned(library: Library, versions: Pinned[]): Promise<void> {
  const { config, staging } = library;
  const originOf = ({ release }: Pinned): string => JSON.stringify([release.source, release.commit]);
  for (const origin of new Set(versions.map(originOf))) {
    const group = versions.filter((version) => originOf(version) === origin);
    const { source, commit } = (group[0] as Pinned).release;
    const offer = await Offer.open(parseSource(source), { ref: commit, home: config.home, staging });
    const where = `${offer.origin.source}${commit ? ` at ${commit.slice(0, 7)}` : ""}`;
    if (commit && offer.origin.commit !== commit) throw new SkillgateError(`${where} gave another commit.`);
    const wanted = group.map(({ name, release }) => {
      const skill = offer.find(name, release.path);
      if (!skill) throw new SkillgateError(`${where} has no skill "${name}".`);
      return skill;
    });
    for (const [at, { name, files, fault }] of offer.read(wanted).entries()) {
      const { release } = group[at] as Pinned;
      if (fault) throw new SkillgateError(`${name} in ${where}: ${fault}`);
      if (hashOf(files) !== release.hash)
        throw new SkillgateError(`${name} in ${where} does not have the content hash that the lock file pins.`);
      library.place(name, release, files);
    }
  }
}
