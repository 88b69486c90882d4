import coerce from "semver/functions/coerce.js";
import satisfies from "semver/functions/satisfies.js";
import type { Release } from "../../catalog/lock-file.js";
import { skillKey } from "../../catalog/names.js";
import { hashOf, type SkillFile } from "./files.js";
import type { Library } from "./library.js";
import type { Offer, Offered } from "./offer.js";
import { type Outcome, objectionToEdits, type Session, warnOfEdits } from "./review.js";
import { type Proposal, refused, succeeding } from "./switch-versions.js";

type Wanted = Offered & { neededBy?: string };

export interface Plan {
  proposals: Proposal[];
  refusals: Outcome[];
}

/** Gives the wanted skills of a source their folders, along with what they need from it. */
export function propose(session: Session, offer: Offer, wanted: Offered[], isRollout = false): Plan {
  const { library, force } = session;
  const plan: Plan = { proposals: [], refusals: [] };
  const all = withDependencies(library, offer, wanted, !isRollout);
  const taken = new Set<string>();
  for (const skill of offer.read([...all.values()])) {
    const { name, path, manifest, fault, files, entries } = skill;
    const neededBy = all.get(name)?.neededBy;
    if (neededBy && !taken.has(neededBy)) continue;
    const entry = library.entries.get(name);
    const release: Release = { ...offer.origin, path, hash: hashOf(files), version: manifest?.version };
    const isSame = entry?.current.hash === release.hash;
    const reason = fault ?? objection(session, name, release, isRollout);
    if (reason) {
      plan.refusals.push(refused(name, reason));
      continue;
    }
    taken.add(name);
    if (isSame && !force && library.state(name, release) === "edited") warnOfEdits(library, name, release);
    else library.place(name, release, files);
    if (offer.hasUncommittedEdits(skill, files))
      library.warnings.add(`${name} was taken as committed. Its folder in the source has uncommitted files or edits.`);
    const leftOut = [...entries.filter(({ kind }) => kind === "other"), ...files.filter(isLfsPointer)];
    if (leftOut.length > 0)
      library.warnings.add(
        `${name} lacks ${leftOut.map((file) => file.path).join(", ")}: submodules, Git LFS content and special files are not fetched.`,
      );
    const commits = entry && !isSame ? offer.commitsSince(entry.current.commit, path) : undefined;
    plan.proposals.push({
      outcome: { name, status: isSame ? "unchanged" : entry ? "updated" : "installed", commits },
      release,
      entry: isSame ? { ...entry, current: release } : succeeding(entry, release),
      neededBy,
    });
  }
  return plan;
}

function objection(session: Session, name: string, release: Release, isRollout: boolean): string | undefined {
  const entry = session.library.entries.get(name);
  if (!entry || isRollout) return undefined;
  if (entry.current.source !== release.source && !session.force)
    return `It is installed from ${entry.current.source}. --force replaces it.`;
  if (entry.current.hash === release.hash) return undefined;
  if (entry.rollout)
    return `It is in a rollout. End that first: skillgate promote ${name}, or skillgate rollback ${name}`;
  return objectionToEdits(session, name, [entry.current]);
}

/** A dependency that is installed stays as it is, unless it is from this source and too old. */
function withDependencies(library: Library, offer: Offer, wanted: Offered[], mayUpdate: boolean): Map<string, Wanted> {
  const all = new Map<string, Wanted>(wanted.map((skill) => [skill.name, skill]));
  for (const [neededBy, { manifest, fault }] of all) {
    for (const { name, range } of (!fault && manifest?.dependencies) || []) {
      const key = skillKey(name);
      const current = library.entries.get(key)?.current;
      const isOutdated = current?.source === offer.origin.source && range && !meetsRange(current.version, range);
      const offered = !all.has(key) && (!current || (mayUpdate && isOutdated)) && offer.find(key, current?.path);
      if (offered) all.set(key, { ...offered, neededBy });
    }
  }
  return all;
}

function isLfsPointer({ content }: SkillFile): boolean {
  return content.toString("latin1", 0, 40).startsWith("version https://git-lfs.github.com/spec");
}

function meetsRange(version: string | undefined, range: string): boolean {
  return satisfies(coerce(version, { includePrerelease: true, loose: true }) ?? "", range, { includePrerelease: true });
}
