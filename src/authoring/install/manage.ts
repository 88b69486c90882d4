import { nearestNames, skillKey } from "../../catalog/names.js";
import { messageOf, SkillgateError } from "../../util/errors.js";
import { releasesInUse } from "./library.js";
import { Offer, type Offered } from "./offer.js";
import { type Plan, propose } from "./propose.js";
import { type Outcome, objectionToEdits, type Session } from "./review.js";
import { parseSource } from "./source.js";
import { dependencyCheck, refused, switchVersions } from "./switch-versions.js";

export async function add(session: Session, source: string, names?: string[], ref?: string): Promise<Outcome[]> {
  const { config, staging, warnings } = session.library;
  const offer = await Offer.open(parseSource(source), { ref, home: config.home, staging });
  const skills = offer.skills.filter(({ path }) => !offer.folder || `${path}/`.startsWith(`${offer.folder}/`));
  if (skills.length === 0) {
    const { source: location, commit } = offer.origin;
    const where = [location, offer.folder].filter(Boolean).join("/");
    throw new SkillgateError(`There is no SKILL.md in ${where}${commit ? ` at commit ${commit.slice(0, 7)}` : ""}.`);
  }

  // A skill inside another comes with that one.
  const paths = new Set(skills.map(({ path }) => path));
  const outermost = skills.filter(
    ({ path }) => path === "" || !path.split("/").some((_, depth, parts) => paths.has(parts.slice(0, depth).join("/"))),
  );
  const offered = [...new Set(outermost.map(({ name }) => name))];
  const chosen = names ?? (offered.length > 1 ? await session.choose(offered) : offered);
  const wanted = chosen.map((name): Offered => {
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
    throw new SkillgateError(`${offer.origin.source} has no skill "${name}". It has: ${nearest.join(", ")}.`);
  });
  const { proposals, refusals } = propose(session, offer, wanted);
  return [...(await switchVersions(session, proposals)), ...refusals];
}

const COMMITS_SHOWN = 50;

/** With no name, every skill that is not in a rollout. Each source is fetched once. */
export async function update(session: Session, name?: string, ref?: string): Promise<Outcome[]> {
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

/** What the source of these skills, which is the same for all, has now. */
export async function proposeNext(session: Session, names: string[], ref?: string, isRollout = false): Promise<Plan> {
  const { library } = session;
  const { current } = library.entry(names[0] as string);
  try {
    const fetching = {
      ref: ref ?? current.ref,
      depth: COMMITS_SHOWN,
      home: library.config.home,
      staging: library.staging,
    };
    const offer = await Offer.open(parseSource(current.source), fetching);
    const wanted = names.map((name) => {
      const gone = { name, path: "", entries: [], fault: `${current.source} no longer has it.` };
      return offer.find(name, library.entry(name).current.path) ?? gone;
    });
    return propose(session, offer, wanted, isRollout);
  } catch (error) {
    if (!(error instanceof SkillgateError)) throw error;
    return { proposals: [], refusals: names.map((name) => refused(name, messageOf(error))) };
  }
}

export async function remove(session: Session, name: string): Promise<Outcome[]> {
  const { library, force } = session;
  const entry = library.entry(name);
  const objection = objectionToEdits(session, name, releasesInUse(entry));
  if (objection) return [refused(name, objection)];
  const rest = new Map([...library.entries].filter(([other]) => other !== name));
  for (const { message, involved } of dependencyCheck(library)(rest).values()) {
    if (!force) return [refused(name, `"${involved[0]?.name}" needs it. --force removes it all the same.`)];
    library.warnings.add(message);
  }
  library.save(rest);
  library.discard(name);
  return [{ name, status: "removed", ...entry.current }];
}
