import { meetsRange } from "../../catalog/dependencies.js";
import type { Release } from "../../catalog/lock-file.js";
import { skillKey } from "../../catalog/names.js";
import { messageOf, SkillgateError } from "../../util/errors.js";
import { FetchedSource, type SourceSkill } from "./fetched-source.js";
import { hashOf, type SkillFile } from "./files.js";
import type { Library } from "./library.js";
import { membershipOf, withFreeNames } from "./plugins/members.js";
import { type InstallSession, type Outcome, refusalOverEdits, warnOfEdits } from "./review.js";
import { parseSource } from "./source.js";
import { entryAfterSwitch, type Proposal, refused } from "./switch-versions.js";

const COMMITS_SHOWN = 50;

type Wanted = SourceSkill & { neededBy?: string };

export interface Plan {
  proposals: Proposal[];
  refusals: Outcome[];
}

/** Proposes the newest versions of installed skills, which must all have the same source. */
export async function proposeNext(
  session: InstallSession,
  names: string[],
  ref?: string,
  { isRollout = false, takesNewParts = false } = {},
): Promise<Plan> {
  const { library } = session;
  const { current } = library.entry(names[0] as string);
  try {
    const fetching = {
      ref: ref ?? current.ref,
      depth: COMMITS_SHOWN,
      home: library.config.home,
      staging: library.staging,
    };
    const fetched = await FetchedSource.open(parseSource(current.source), fetching);
    const wanted = names.map((name): SourceSkill => {
      const gone = { name, path: "", entries: [], fault: `${current.source} no longer has it.` };
      return fetched.find(name, library.entry(name).current) ?? gone;
    });
    const gained = takesNewParts ? newParts(library, fetched, wanted) : [];
    return propose(session, fetched, [...wanted, ...gained], isRollout);
  } catch (error) {
    if (!(error instanceof SkillgateError)) throw error;
    return { proposals: [], refusals: names.map((name) => refused(name, messageOf(error))) };
  }
}

/** What has been added to the plugins that were installed whole. */
function newParts(library: Library, fetched: FetchedSource, installed: SourceSkill[]): SourceSkill[] {
  const whole = installed.filter(({ name }) => library.entry(name).current.plugin?.isWhole).map(({ plugin }) => plugin);
  const paths = new Set(installed.map(({ path }) => path));
  const gained = fetched.skills.filter(
    ({ name, path, plugin, converted }) =>
      plugin && whole.includes(plugin) && !paths.has(path) && (converted || !library.entries.has(name)),
  );
  return withFreeNames(library, fetched, gained).map((skill) => ({ ...skill, isOfWholePlugin: true }));
}

/**
 * Writes the folders of the wanted skills, and of their dependencies from the same source. Nothing is put in use yet.
 */
export function propose(
  session: InstallSession,
  fetched: FetchedSource,
  wanted: SourceSkill[],
  isRollout = false,
): Plan {
  const { library, force } = session;
  const plan: Plan = { proposals: [], refusals: [] };
  const all = withDependencies(library, fetched, wanted, !isRollout);
  const taken = new Set<string>();
  for (const skill of fetched.read([...all.values()])) {
    const { name, path, manifest, fault, files, entries } = skill;
    const neededBy = all.get(name)?.neededBy;
    if (neededBy && !taken.has(neededBy)) continue;
    const entry = library.entries.get(name);
    const release: Release = { ...fetched.origin, path, hash: hashOf(files), version: manifest?.version };
    const isSame = entry?.current.hash === release.hash;
    const plugin = membershipOf(library, skill, isSame ? entry?.current : undefined);
    if (plugin) release.plugin = plugin;
    const reason = fault ?? refusalOf(session, name, release, isRollout);
    if (reason) {
      plan.refusals.push(refused(name, reason));
      continue;
    }
    taken.add(name);
    if (plugin?.unsupported) library.warnings.add(`The plugin ${plugin.name}: ${plugin.unsupported.join(" ")}`);
    if (isSame && !force && library.state(name, release) === "edited") warnOfEdits(library, name, release);
    else library.place(name, release, files);
    if (fetched.hasUncommittedEdits(skill, files))
      library.warnings.add(`${name} was taken as committed. Its folder in the source has uncommitted files or edits.`);
    const leftOut = [...entries.filter(({ kind }) => kind === "other"), ...files.filter(isLfsPointer)];
    if (leftOut.length > 0)
      library.warnings.add(
        `${name} lacks ${leftOut.map((file) => file.path).join(", ")}: submodules, Git LFS content and special files are not fetched.`,
      );
    const commits = entry && !isSame ? fetched.commitsSince(entry.current.commit, path) : undefined;
    plan.proposals.push({
      outcome: { name, status: isSame ? "unchanged" : entry ? "updated" : "installed", commits },
      release,
      entry: isSame ? { ...entry, current: release } : entryAfterSwitch(entry, release),
      neededBy,
    });
  }
  return plan;
}

function refusalOf(session: InstallSession, name: string, release: Release, isRollout: boolean): string | undefined {
  const entry = session.library.entries.get(name);
  if (!entry || isRollout) return undefined;
  if (entry.current.source !== release.source && !session.force)
    return `It is installed from ${entry.current.source}. --force replaces it.`;
  if (entry.current.hash === release.hash) return undefined;
  if (entry.rollout)
    return `It is in a rollout. End that first: skillgate promote ${name}, or skillgate rollback ${name}`;
  return refusalOverEdits(session, name, [entry.current]);
}

/** A dependency that is installed stays as it is, unless it is from this source and too old. */
function withDependencies(
  library: Library,
  fetched: FetchedSource,
  wanted: SourceSkill[],
  mayUpdate: boolean,
): Map<string, Wanted> {
  const all = new Map<string, Wanted>(wanted.map((skill) => [skill.name, skill]));
  for (const [neededBy, { manifest, fault }] of all) {
    for (const { name, range } of (!fault && manifest?.dependencies) || []) {
      const key = skillKey(name);
      const current = library.entries.get(key)?.current;
      const isOutdated = current?.source === fetched.origin.source && range && !meetsRange(current.version, range);
      const offered = !all.has(key) && (!current || (mayUpdate && isOutdated)) && fetched.find(key, current);
      if (offered) all.set(key, { ...offered, neededBy });
    }
  }
  return all;
}

function isLfsPointer({ content }: SkillFile): boolean {
  return content.toString("latin1", 0, 40).startsWith("version https://git-lfs.github.com/spec");
}
