import { fingerprintOf } from "../util/fingerprint.js";
import { holds, type InstalledFolder, type Rollout } from "./installed.js";
import { skillKey } from "./names.js";
import type { Skill } from "./skill.js";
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

  /** The skills as one thread has them, with the next version of those in whose rollout it is. */
  viewFor(thread: string, pins: Record<string, string>): CatalogView {
    const taken = this.#sides.filter((rollout) => takesNext(rollout, thread, pins));
    return this.view.replacing(
      taken.flatMap(({ currentSkills }) => currentSkills),
      taken.flatMap(({ nextSkills }) => nextSkills),
    );
  }

  /** The skills that only threads on the next side have. */
  get nextSkills(): Skill[] {
    return this.#sides.flatMap(({ nextSkills }) => nextSkills);
  }

  /** The version that is being rolled out to replace this one. */
  nextOf({ name }: Skill): Skill | undefined {
    return this.nextSkills.find((next) => skillKey(next.name) === skillKey(name));
  }

  /** The rollout that brings this next version. */
  bringing(next: Skill): Rollout | undefined {
    return this.#sides.find(({ nextSkills }) => nextSkills.includes(next));
  }
}

/** A thread stays with the version that it last had. Until it has had one, its id decides, the same way on every replica. */
function takesNext({ next, percent }: Rollout, thread: string, pins: Record<string, string>): boolean {
  if (Object.hasOwn(pins, next.name)) return pins[next.name] === next.hash;
  return Number.parseInt(fingerprintOf(next.hash, thread).slice(0, 8), 16) / 2 ** 32 < percent / 100;
}

/** A skill that is disabled, or shadowed by another place, stays so. */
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
