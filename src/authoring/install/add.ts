import { nearestNames, skillKey } from "../../catalog/names.js";
import { SkillgateError } from "../../util/errors.js";
import { Offer, type Offered } from "./offer.js";
import { propose } from "./propose.js";
import type { Outcome, Session } from "./review.js";
import { parseSource } from "./source.js";
import { switchVersions } from "./switch-versions.js";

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
