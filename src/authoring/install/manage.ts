// authoring/install/ installs skills from git repositories, folders and archives.
// This file has add, update and remove;
// rollout.ts and match-lock.ts have the other commands. A new version goes through four steps:
// 1. fetched-source.ts fetches the source and finds its skills, and choose.ts picks from them.
// 2. propose.ts writes each version to a folder of its own, which is not yet in use.
// 3. review.ts shows what changed, and asks for trust in the code.
// 4. switch-versions.ts checks the dependencies and replaces the lock file, which puts the versions in use.

import { chooseSkills } from "./choose.js";
import { FetchedSource } from "./fetched-source.js";
import { releasesInUse } from "./library.js";
import { installedMembers, installedNamed } from "./plugins/members.js";
import { type Plan, proposeNext } from "./propose.js";
import { type InstallSession, type Outcome, refusalOverEdits } from "./review.js";
import { proposeWithSiblings } from "./siblings.js";
import { parseSource } from "./source.js";
import { dependencyCheck, refused, switchVersions } from "./switch-versions.js";

/** Installs the named skills of a source. With no names, it asks which to install if there are several. */
export async function add(session: InstallSession, source: string, names?: string[], ref?: string): Promise<Outcome[]> {
  const { config, staging } = session.library;
  const fetched = await FetchedSource.open(parseSource(source), { ref, home: config.home, staging });
  const wanted = await chooseSkills(session, fetched, names);
  const { proposals, refusals } = await proposeWithSiblings(session, fetched, wanted);
  return [...(await switchVersions(session, proposals)), ...refusals];
}

/** Updates one skill or plugin or, with no name, every skill that is not in a rollout. Each source is fetched once. */
export async function update(session: InstallSession, name?: string, ref?: string): Promise<Outcome[]> {
  const { library } = session;
  const bySource = new Map<string, string[]>();
  const named = name === undefined ? undefined : installedNamed(library, name);
  const isSingle = named?.isPlugin === false;
  for (const each of named?.names ?? library.entries.keys()) {
    const { current, rollout } = library.entry(each);
    const key = JSON.stringify([current.source, current.ref]);
    if (rollout && !isSingle) library.warnings.add(`${each} is in a rollout, and was left as it is.`);
    else bySource.set(key, [...(bySource.get(key) ?? []), each]);
  }
  const plans: Plan[] = [];
  for (const names of bySource.values())
    plans.push(await proposeNext(session, names, ref, { takesNewParts: !isSingle }));
  const outcomes = await switchVersions(
    session,
    plans.flatMap(({ proposals }) => proposals),
  );
  return [...outcomes, ...plans.flatMap(({ refusals }) => refusals)];
}

/** Removes a skill or a plugin. Unless forced, it refuses if a skill has local edits or another skill needs it. */
export async function remove(session: InstallSession, written: string): Promise<Outcome[]> {
  const { library, force } = session;
  const { names } = installedNamed(library, written);
  const rest = new Map([...library.entries].filter(([other]) => !names.includes(other)));
  for (const name of names) {
    const entry = library.entry(name);
    const refusal = refusalOverEdits(session, name, releasesInUse(entry));
    if (refusal) return [refused(name, refusal)];
    // What is left of a plugin is no longer whole, so an update does not bring the removed part back.
    for (const other of installedMembers(library, entry.current.plugin?.name ?? "")) {
      const { current, ...kept } = library.entry(other);
      const plugin = current.plugin && { ...current.plugin, isWhole: undefined };
      if (rest.has(other)) rest.set(other, { ...kept, current: { ...current, plugin } });
    }
  }
  for (const { message, involved } of dependencyCheck(library)(rest).values()) {
    if (!force) return [refused(written, `"${involved[0]?.name}" needs it. --force removes it all the same.`)];
    library.warnings.add(message);
  }
  const outcomes = names.map((name): Outcome => ({ name, status: "removed", ...library.entry(name).current }));
  library.save(rest);
  for (const name of names) library.discard(name);
  return outcomes;
}
