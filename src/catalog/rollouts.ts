import { fingerprintOf } from "../util/fingerprint.js";
import { holds, type InstalledFolder, type Rollout } from "./installed.js";
import { skillKey } from "./names.js";
import type { Skill } from "./skill.js";
import { versionOf } from "./version.js";
import type { CatalogView } from "./view.js";

/** A rollout, with the skills of each side: the installed one, and any that lie inside it. */
interface Sides extends Rollout {
  currentSkills: Skill[];
  nextSkills: Skill[];
}

/** The rollouts in progress at one moment, and which side of each a thread is on. */
export class Rollouts {
  readonly #sides: Sides[];

  /** @param candidates The usable skills in the folders of next versions. */
  constructor(
    private readonly view: CatalogView,
    rollouts: Rollout[],
    candidates: Skill[],
  ) {
    this.#sides = rollouts.flatMap((rollout) => sidesOf(rollout, view, candidates) ?? []);
  }

  /** The catalog as one thread sees it, with the next version of each skill whose rollout includes the thread. */
  viewFor(thread: string, pins: Record<string, string>): CatalogView {
    const taken = this.#sides.filter((rollout) => takesNext(rollout, thread, pins));
    return this.view.replacing(
      taken.flatMap(({ currentSkills }) => currentSkills),
      taken.flatMap(({ nextSkills }) => nextSkills),
    );
  }

  /** The version that is being rolled out to replace this one. */
  nextOf({ name }: Pick<Skill, "name">): Skill | undefined {
    return this.#sides.flatMap(({ nextSkills }) => nextSkills).find((next) => skillKey(next.name) === skillKey(name));
  }

  /** Which side of its rollout a version of the named skill is, if the skill is in one. */
  sideOf(name: string, version: string): "current" | "next" | undefined {
    const [current, next] = [this.view.find(name), this.nextOf({ name })];
    if (!current || !next) return undefined;
    if (version === versionOf(current).version) return "current";
    return version === versionOf(next).version ? "next" : undefined;
  }

  /** The rollout that brings this next version. */
  bringing(next: Skill): Rollout | undefined {
    return this.#sides.find(({ nextSkills }) => nextSkills.includes(next));
  }
}

/**
 * Whether a thread gets the next version. It keeps a version that it has already used. Otherwise a hash of its id
 * decides, so that every replica agrees.
 */
function takesNext({ next, percent }: Rollout, thread: string, pins: Record<string, string>): boolean {
  if (Object.hasOwn(pins, next.name)) return pins[next.name] === next.hash;
  return Number.parseInt(fingerprintOf(next.hash, thread).slice(0, 8), 16) / 2 ** 32 < percent / 100;
}

/** Pairs a rollout with its skills. A skill that is disabled, or shadowed by another folder, is not rolled out. */
function sidesOf(rollout: Rollout, view: CatalogView, candidates: Skill[]): Sides | undefined {
  const within = (release: InstalledFolder, skills: readonly Skill[]): Skill[] =>
    skills.filter(({ path }) => holds(release, path));
  const [top, ...inner] = within(rollout.next, candidates);
  if (top?.folder !== rollout.next.folder || view.find(top.name)?.folder !== rollout.current.folder) return undefined;
  const currentSkills = within(rollout.current, view.skills);
  const nextSkills = [top];
  for (const skill of inner) {
    const rival = nextSkills.find(({ name }) => skillKey(name) === skillKey(skill.name)) ?? view.find(skill.name);
    if (!rival || currentSkills.includes(rival)) nextSkills.push(skill);
  }
  return { ...rollout, currentSkills, nextSkills };
}
