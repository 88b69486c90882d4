import { nearestNames, skillKey } from "../../catalog/names.js";
import { aliasesOf, pluginMeant } from "../../catalog/plugins.js";
import { SkillgateError } from "../../util/errors.js";
import type { FetchedSource, SourceSkill } from "./fetched-source.js";
import type { InstallSession } from "./review.js";
import { isWithin } from "./source-files.js";

/** The skills that `add` takes from a source. With no names, it asks which if there are several. */
export async function chooseSkills(
  session: InstallSession,
  fetched: FetchedSource,
  names?: string[],
): Promise<SourceSkill[]> {
  const { warnings } = session.library;
  const { manifests, folder, origin } = fetched;
  const isOffered = ({ path, isSample }: SourceSkill): boolean => !isSample && isWithin(folder, path);
  const skills = fetched.skills.filter(isOffered);
  for (const warning of manifests.warnings) warnings.add(warning);
  if (skills.length === 0 && !(names && manifests.elsewhere.size > 0)) {
    const where = [origin.source, folder].filter(Boolean).join("/");
    const commit = origin.commit ? ` at commit ${origin.commit.slice(0, 7)}` : "";
    const reasons = [...manifests.warnings, ...emptyPlugins(fetched), ...manifests.elsewhere.values()];
    throw new SkillgateError([`There is no SKILL.md in ${where}${commit}.`, ...reasons].join("\n"));
  }

  const plugins = new Map(
    [...fetched.members].reverse().map(([{ name }, members]) => [name, members.filter(isOffered)]),
  );
  // A skill that lies inside another is installed along with it, so it is not offered separately.
  const outermost = skills.filter(({ isNested, path }) => !isNested || path === folder);
  const offered = new Set(outermost.map(({ name, converted }) => converted?.shortName ?? name));
  const pluginNames = [...plugins].flatMap(([name, members]) => (members.length > 0 ? [name] : [])).reverse();
  const loose = outermost.filter(({ plugin }) => !plugin || pluginNames.length < 2);
  const listed = [...new Set(loose.map(({ name, converted }) => converted?.shortName ?? name))];
  const chosen = names ?? (offered.size > 1 ? await session.choose(listed, pluginNames) : undefined);
  if (!chosen && !folder)
    for (const text of [...emptyPlugins(fetched), ...manifests.elsewhere.values()]) warnings.add(text);

  const whole = new Set(
    chosen ? [] : [...fetched.members.values()].filter((members) => members.every(isOffered)).flat(),
  );
  const named = (written: string): SourceSkill[] => {
    const key = skillKey(written);
    const exact = skills.filter(({ name, converted }) => name === key && !converted);
    const members = plugins.get(pluginMeant(written, exact.length > 0) ?? "");
    if (members?.length) {
      for (const member of members) whole.add(member);
      return members;
    }
    if (exact.length > 0 && plugins.get(key)?.some((member) => !exact.includes(member)))
      warnings.add(`${key} is also a plugin, which has more than that skill. For all of it: --skill ${key}@plugin`);
    return exact.length > 0 ? exact : [byOtherName(fetched, skills, written)];
  };
  const wanted = [...new Set(chosen ? chosen.flatMap(named) : outermost)];
  return wanted.flatMap((skill) => {
    const first = wanted.find(({ name, converted }) => !converted && name === skill.name) ?? skill;
    if (skill.converted || first === skill) return [{ ...skill, isOfWholePlugin: whole.has(skill) }];
    warnings.add(`The source has ${skill.name} more than once: ${first.path || "."} was taken, and not ${skill.path}.`);
    return [];
  });
}

function emptyPlugins({ members }: FetchedSource): string[] {
  return [...members].flatMap(([{ name, unsupported }, skills]) =>
    skills.length > 0 ? [] : [[`The plugin ${name} has nothing to install.`, ...unsupported].join(" ")],
  );
}

/** Finds `plugin:name`, or a command or agent by a name that only one plugin uses. */
function byOtherName(fetched: FetchedSource, skills: SourceSkill[], written: string): SourceSkill {
  const key = skillKey(written);
  const namesOf = ({ name, converted, manifest }: SourceSkill): string[] => [
    converted?.shortName ?? name,
    ...(manifest ? aliasesOf(manifest) : []),
  ];
  const qualified = skills.find((skill) => namesOf(skill).some((name) => `${skill.plugin?.name}-${name}` === key));
  const [skill, ...more] = qualified ? [qualified] : skills.filter((other) => namesOf(other).includes(key));
  if (skill && more.length === 0) return skill;
  if (skill) {
    const choices = [skill, ...more].map(({ plugin }) => `${plugin?.name}:${key}`);
    throw new SkillgateError(`Several plugins have "${written}". Choose from: ${choices.join(", ")}.`);
  }
  const { manifests, origin } = fetched;
  const known = [...skills.map((other) => namesOf(other)[0] as string), ...manifests.plugins.map(({ name }) => name)];
  throw new SkillgateError(
    manifests.elsewhere.get(pluginMeant(written) ?? "") ??
      emptyPlugins(fetched).find((text) => text.startsWith(`The plugin ${key} `)) ??
      `${origin.source} has no skill "${written}". It has: ${nearestNames(written, [...new Set(known)], 10).join(", ")}.`,
  );
}
