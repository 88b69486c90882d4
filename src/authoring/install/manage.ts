// authoring/install/ installs skills from git repositories and folders. This file has add, update and remove;
// rollout.ts and match-lock.ts have the other commands. A new version goes through four steps:
// 1. fetched-source.ts fetches the source and finds its skills.
// 2. propose.ts writes each version to a folder of its own, which is not yet in use.
// 3. review.ts shows what changed, and asks for trust in the code.
// 4. switch-versions.ts checks the dependencies and replaces the lock file, which puts the versions in use.

import { nearestNames, skillKey } from "../../catalog/names.js";
import { SkillgateError } from "../../util/errors.js";
import { FetchedSource, type SourceSkill } from "./fetched-source.js";
import { releasesInUse } from "./library.js";
import { type Plan, propose, proposeNext } from "./propose.js";
import { type InstallSession, type Outcome, refusalOverEdits } from "./review.js";
import { parseSource } from "./source.js";
import { dependencyCheck, refused, switchVersions } from "./switch-versions.js";

/** Installs the named skills of a source. With no names, it asks which to install if there are several. */
export async function add(session: InstallSession, source: string, names?: string[], ref?: string): Promise<Outcome[]> {
  const { config, staging, warnings } = session.library;
  const fetched = await FetchedSource.open(parseSource(source), { ref, home: config.home, staging });
  const skills = fetched.skills.filter(({ path }) => !fetched.folder || `${path}/`.startsWith(`${fetched.folder}/`));
  if (skills.length === 0) {
    const { source: location, commit } = fetched.origin;
    const where = [location, fetched.folder].filter(Boolean).join("/");
    throw new SkillgateError(`There is no SKILL.md in ${where}${commit ? ` at commit ${commit.slice(0, 7)}` : ""}.`);
  }

  // A skill that lies inside another is installed along with it, so it is not offered separately.
  const paths = new Set(skills.map(({ path }) => path));
  const outermost = skills.filter(
    ({ path }) => path === "" || !path.split("/").some((_, depth, parts) => paths.has(parts.slice(0, depth).join("/"))),
  );
  const offered = [...new Set(outermost.map(({ name }) => name))];
  const chosen = names ?? (offered.length > 1 ? await session.choose(offered) : offered);
  const wanted = chosen.map((name): SourceSkill => {
    const key = skillKey(name);
    const [skill, twin] = skills.filter((other) => other.name === key);
    if (twin)
      warnings.add(`The source has ${name} more than once: ${skill?.path || "."} was taken, and not ${twin.path}.`);
    if (skill) return skill;
    const nearest = nearestNames(
      name,
      skills.map((other) => other.name),
      10,
    );
    throw new SkillgateError(`${fetched.origin.source} has no skill "${name}". It has: ${nearest.join(", ")}.`);
  });
  const { proposals, refusals } = propose(session, fetched, wanted);
  return [...(await switchVersions(session, proposals)), ...refusals];
}

/** Updates one skill or, with no name, every skill that is not in a rollout. Each source is fetched once. */
export async function update(session: InstallSession, name?: string, ref?: string): Promise<Outcome[]> {
  const { library } = session;
  const bySource = new Map<string, string[]>();
  for (const each of name === undefined ? library.entries.keys() : [name]) {
    const { current, rollout } = library.entry(each);
    const key = JSON.stringify([current.source, current.ref]);
    if (rollout && !name) library.warnings.add(`${each} is in a rollout, and was left as it is.`);
    else bySource.set(key, [...(bySource.get(key) ?? []), each]);
  }
  const plans: Plan[] = [];
  for (const names of bySource.values()) plans.push(await proposeNext(session, names, ref));
  const outcomes = await switchVersions(
    session,
    plans.flatMap(({ proposals }) => proposals),
  );
  return [...outcomes, ...plans.flatMap(({ refusals }) => refusals)];
}

/** Removes a skill. Unless forced, it refuses if the skill has local edits or another skill needs it. */
export async function remove(session: InstallSession, name: string): Promise<Outcome[]> {
  const { library, force } = session;
  const entry = library.entry(name);
  const refusal = refusalOverEdits(session, name, releasesInUse(entry));
  if (refusal) return [refused(name, refusal)];
  const rest = new Map([...library.entries].filter(([other]) => other !== name));
  for (const { message, involved } of dependencyCheck(library)(rest).values()) {
    if (!force) return [refused(name, `"${involved[0]?.name}" needs it. --force removes it all the same.`)];
    library.warnings.add(message);
  }
  library.save(rest);
  library.discard(name);
  return [{ name, status: "removed", ...entry.current }];
}
