import { join } from "node:path";
import { Catalog } from "../../catalog/catalog.js";
import { siblingsOf } from "../../catalog/conventions/siblings.js";
import type { Skill } from "../../catalog/skill.js";
import { CatalogView } from "../../catalog/view.js";
import type { FetchedSource, SourceSkill } from "./fetched-source.js";
import { withFreeNames } from "./plugins/members.js";
import { type Plan, propose } from "./propose.js";
import type { InstallSession } from "./review.js";

/** Proposes the wanted skills, and offers the others of their source that they refer to. */
export async function proposeWithSiblings(
  session: InstallSession,
  fetched: FetchedSource,
  wanted: SourceSkill[],
): Promise<Plan> {
  const { library } = session;
  const plan = propose(session, fetched, withFreeNames(library, fetched, wanted));
  const settled = new Set([...wanted, ...plan.proposals.map(({ release }) => release)].map(({ path }) => path));
  for (const [name, { current }] of library.entries)
    if (current.source === fetched.origin.source) settled.add(fetched.find(name, current)?.path ?? current.path);
  const candidates = fetched.skills.filter(({ manifest, isNested }) => manifest && !isNested);
  if (candidates.every(({ path }) => settled.has(path))) return plan;

  const inSource = new Map(candidates.map((skill) => [outlineOf(skill, library.staging), skill]));
  const view = new CatalogView([...inSource.keys()].reverse());
  const available = new Catalog(library.config);
  // The list grows as offers are taken, so the siblings' own siblings are offered too.
  for (const { outcome, release } of plan.proposals) {
    const referred = library
      .skillsOf(outcome.name, release)
      .flatMap((skill) => [...siblingsOf(skill, view), ...agentsNamedBy(skill, release.plugin?.name, view)]);
    const missing = [...new Set(referred)]
      .flatMap((skill) => inSource.get(skill) ?? [])
      .filter(({ name, path, converted }) => !settled.has(path) && (converted || !available.find(name)));
    if (missing.length === 0) continue;
    for (const { path } of missing) settled.add(path);
    const names = missing.map(({ name, plugin, converted }) =>
      converted ? `${plugin?.name}:${converted.shortName}` : name,
    );
    const remark = `${outcome.name} refers to ${names.join(", ")}.`;
    if (!(await session.agrees(`${remark} Install what it refers to?`))) {
      library.warnings.add(
        `${remark} To install them, repeat with: ${names.map((name) => `--skill ${name}`).join(" ")}`,
      );
      continue;
    }
    const proposed = new Set(plan.proposals.map((proposal) => proposal.outcome.name));
    const more = propose(session, fetched, withFreeNames(library, fetched, missing, proposed));
    for (const proposal of more.proposals.filter((other) => !proposed.has(other.outcome.name))) {
      settled.add(proposal.release.path);
      plan.proposals.push({ ...proposal, neededBy: proposal.neededBy ?? outcome.name });
    }
    plan.refusals.push(...more.refusals);
  }
  return plan;
}

/** As much of a skill as is needed to tell whether another refers to it. Its folder is not on disk. */
function outlineOf({ manifest, name, path, entries }: SourceSkill, staging: string): Skill {
  const folder = join(staging, "source", path);
  return {
    ...(manifest as NonNullable<typeof manifest>),
    name,
    folder,
    path: join(folder, "SKILL.md"),
    files: entries.map((entry) => entry.path),
    servers: {},
    code: { files: [], stamp: "" },
    isFromTrustedPlace: false,
  };
}

/** An agent of the skill's own plugin may be named anywhere in the text, and any other as a `subagent_type` or in full. */
function agentsNamedBy({ body }: Skill, plugin: string | undefined, view: CatalogView): Skill[] {
  return [...body.matchAll(/(subagent_type\W{1,5})?(\w[\w-]*(?:::?[\w-]+)?)/g)].flatMap(([, asType, name = ""]) => {
    const agent = view.findAgent(name, plugin ? [plugin] : []) ?? (asType ? view.resolve(name) : undefined);
    return agent?.isForked ? [agent] : [];
  });
}
