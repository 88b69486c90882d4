import { Catalog } from "../../../catalog/catalog.js";
import type { Membership, Release } from "../../../catalog/lock-file.js";
import { skillKey } from "../../../catalog/names.js";
import { pluginMeant } from "../../../catalog/plugins.js";
import type { FetchedSource, SourceSkill } from "../fetched-source.js";
import type { Library } from "../library.js";

/** The installed skills that came from a plugin. */
export function installedMembers({ entries }: Library, plugin: string): string[] {
  return [...entries].filter(([, { current }]) => current.plugin?.name === plugin).map(([name]) => name);
}

/** The installed skills that a person means by a name, which may be a skill's, `plugin:name` or a plugin's. */
export function installedNamed(library: Library, written: string): { names: string[]; isPlugin: boolean } {
  const key = skillKey(written);
  const release = library.entries.get(key)?.current;
  const members = installedMembers(library, pluginMeant(written, release && !release.plugin?.kind) ?? "");
  if (members.length > 0) return { names: members, isPlugin: true };
  const member = [...library.entries].find(([name, { current }]) => `${current.plugin?.name}-${name}` === key);
  const name = release || !member ? key : member[0];
  library.entry(name);
  return { names: [name], isPlugin: false };
}

/**
 * Names the commands and agents that are about to be installed. One that is installed keeps its name. Any other gets
 * its own short name if no other skill has or wants it, and otherwise has its plugin's name in front.
 */
export function withFreeNames(
  library: Library,
  fetched: FetchedSource,
  skills: SourceSkill[],
  reserved: Iterable<string> = [],
): SourceSkill[] {
  if (!skills.some(({ converted }) => converted)) return skills;
  const installed = [...library.entries].filter(([, { current }]) => current.source === fetched.origin.source);
  const others = [...new Catalog(library.config).skills, ...fetched.skills.filter(({ converted }) => !converted)];
  const taken = new Set([...library.entries.keys(), ...others.map(({ name }) => skillKey(name))]);
  const given = new Set(reserved);
  return skills.map((skill) => {
    if (!skill.converted) return skill;
    const { shortName, kind } = skill.converted;
    const isWanted = skills.some(
      (other) => other !== skill && [other.name, other.converted?.shortName].includes(shortName),
    );
    const [kept] = installed.find(([name, { current }]) => fetched.find(name, current)?.path === skill.path) ?? [];
    const choices = [...(isWanted ? [] : [shortName]), skill.name, `${skill.name}-${kind}`];
    const name = kept ?? choices.find((choice) => !taken.has(choice) && !given.has(choice)) ?? skill.name;
    given.add(name);
    return { ...skill, name };
  });
}

/** What the lock file records of a skill's plugin. `unchanged` is the installed version, if it has the same files. */
export function membershipOf(library: Library, skill: SourceSkill, unchanged?: Release): Membership | undefined {
  const { plugin, converted, name } = skill;
  if (!plugin) return undefined;
  const current = library.entries.get(name)?.current;
  const revisions = installedMembers(library, plugin.name).map((each) => revisionOf(library.entry(each).current));
  return {
    name: plugin.name,
    kind: converted?.kind,
    revision: unchanged ? revisionOf(unchanged) : Math.max(current ? 1 : 0, ...revisions) + 1,
    isWhole: skill.isOfWholePlugin || current?.plugin?.isWhole,
    unsupported: plugin.unsupported.length > 0 ? plugin.unsupported : undefined,
  };
}

export function revisionOf({ plugin }: Release): number {
  return plugin?.revision ?? 1;
}
