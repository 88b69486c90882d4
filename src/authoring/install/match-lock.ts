import { existsSync } from "node:fs";
import { type LockEntry, type Release, readLock } from "../../catalog/lock-file.js";
import { ApprovalNeeded, SkillgateError, UsageError } from "../../util/errors.js";
import { FetchedSource } from "./fetched-source.js";
import { checkPortable, hashOf } from "./files.js";
import { type Library, releasesInUse } from "./library.js";
import {
  type InstallSession,
  loadErrorOf,
  type Outcome,
  refusalOverEdits,
  review,
  warnOfLeftBehind,
} from "./review.js";
import { parseSource, publicLocation } from "./source.js";
import { dependencyCheck, warnOfShadows } from "./switch-versions.js";

/** Makes the installed skills match a lock file. Either every skill is switched, or none is. */
export async function matchLock(session: InstallSession, path: string): Promise<Outcome[]> {
  const { library } = session;
  if (!existsSync(path)) throw new UsageError(`There is no lock file ${path}.`);
  const wanted = new Map(Object.entries(readLock(path).skills));
  for (const name of wanted.keys()) checkPortable(name);
  for (const [name, entry] of library.entries) {
    const refusal = refusalOverEdits(session, name, releasesInUse(entry));
    if (refusal) throw new SkillgateError(`${name}: ${refusal}`);
  }
  const versions = [...wanted].flatMap(([name, entry]) => releasesInUse(entry).map((release) => ({ name, release })));
  await fetchPinned(
    library,
    versions.filter(({ name, release }) => library.state(name, release) !== "intact"),
  );
  for (const { name, release } of versions) {
    const fault = loadErrorOf(library, name, release);
    if (fault) throw new SkillgateError(`${name}: ${fault}`);
  }

  const outcomes: Outcome[] = [];
  for (const { name, release } of versions) {
    const planned = plan(name, release, library.entries.get(name), wanted.get(name) as LockEntry);
    const outcome = await review(session, planned, withoutToken(release));
    if (outcome.status === "needs trust") throw new ApprovalNeeded(`Nothing was changed. ${name}: ${outcome.reason}`);
    outcomes.push(outcome);
  }

  const before = library.entries;
  const entries = new Map([...wanted].map(([name, entry]) => [name, entryWithoutTokens(entry)]));
  // A missing dependency is only a warning here, because it may be in a project's own skills folder.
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
function withoutToken(release: Release): Release {
  return { ...release, source: publicLocation(release.source) };
}

function entryWithoutTokens({ current, previous, rollout }: LockEntry): LockEntry {
  return {
    current: withoutToken(current),
    previous: previous.map(withoutToken),
    rollout: rollout && { ...rollout, next: withoutToken(rollout.next) },
  };
}

export interface Pinned {
  name: string;
  release: Release;
}

/** Fetches the versions that a lock file pins and writes their folders. Each commit is fetched once. */
export async function fetchPinned(library: Library, versions: Pinned[]): Promise<void> {
  const { config, staging } = library;
  const originOf = ({ release }: Pinned): string => JSON.stringify([release.source, release.commit]);
  for (const origin of new Set(versions.map(originOf))) {
    const group = versions.filter((version) => originOf(version) === origin);
    const { source, commit } = (group[0] as Pinned).release;
    const fetched = await FetchedSource.open(parseSource(source), { ref: commit, home: config.home, staging });
    const where = `${fetched.origin.source}${commit ? ` at ${commit.slice(0, 7)}` : ""}`;
    if (commit && fetched.origin.commit !== commit) throw new SkillgateError(`${where} gave another commit.`);
    const wanted = group.map(({ name, release }) => {
      const skill = fetched.find(name, release);
      if (!skill) throw new SkillgateError(`${where} has no skill "${name}".`);
      // A version that was pinned without its plugin has none of the plugin's files in its hash.
      return release.plugin ? skill : { ...skill, plugin: undefined };
    });
    for (const [at, { name, files, fault }] of fetched.read(wanted).entries()) {
      const { release } = group[at] as Pinned;
      if (fault) throw new SkillgateError(`${name} in ${where}: ${fault}`);
      if (hashOf(files) !== release.hash)
        throw new SkillgateError(`${name} in ${where} does not have the content hash that the lock file pins.`);
      library.place(name, release, files);
    }
  }
}
