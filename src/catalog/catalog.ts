import { existsSync } from "node:fs";
import { sep } from "node:path";
import type { Config } from "../config.js";
import { needsTrust, trustableOf } from "./code.js";
import { FolderWalker } from "./folder-walker.js";
import { type InstalledFolder, InstalledSkills, type Rollout, takesNext } from "./installed.js";
import { skillKey } from "./names.js";
import { skillPlaces } from "./places.js";
import type { Diagnostic, Skill } from "./skill.js";
import { type Reading, SkillReader } from "./skill-reader.js";
import { nextSnapshot, type Snapshot } from "./snapshot.js";
import { Stamps } from "./stamp.js";
import type { CatalogView } from "./view.js";

// A look at the disk is followed by a rest twenty times as long, so a large catalog costs little, up to this limit.
const longestRestMilliseconds = 700;

/** A rollout, with the skills of each side: the installed one, and any that lie inside it. */
interface Sides extends Rollout {
  currentSkills: Skill[];
  nextSkills: Skill[];
}

/** The skills that can be loaded, and what is wrong with those that cannot. */
export class Catalog {
  readonly #cwd = process.cwd();
  readonly #installed: InstalledSkills;
  #rollouts: Sides[] = [];
  readonly #walker = new FolderWalker();
  #readers = new Map<string, SkillReader>();
  #readings: Reading[] = [];
  #snapshot!: Snapshot;
  #placeDiagnostics: Diagnostic[] = [];
  #stamps: Stamps | undefined;
  #restUntil = 0;
  /** Rises whenever something on disk has changed. */
  revision = 0;

  constructor(private readonly config: Config) {
    this.#installed = new InstalledSkills(config);
    this.refresh();
  }

  /** Sorted by name. The same array for as long as nothing changes. */
  get skills(): readonly Skill[] {
    return this.view.skills;
  }

  /** Every SKILL.md that was found, including refused, disabled and shadowed ones. */
  get entries(): readonly { path: string; skill?: Skill }[] {
    return this.#snapshot.entries;
  }

  get diagnostics(): Diagnostic[] {
    const { withheld } = this.config;
    const message = `${withheld?.keys.join(", ")} will not count until you run: skillgate trust skillgate.yaml`;
    const settings: Diagnostic[] = withheld ? [{ path: withheld.path, severity: "warning", message }] : [];
    return [...settings, ...this.#installed.diagnostics, ...this.#placeDiagnostics, ...this.#snapshot.diagnostics];
  }

  /** Takes in what has changed on disk. */
  refresh(): void {
    const startedAt = performance.now();
    if (startedAt < this.#restUntil) return;
    if (!this.#stamps?.areCurrent()) this.#read();
    const endedAt = performance.now();
    this.#restUntil = endedAt + Math.min(longestRestMilliseconds, 20 * (endedAt - startedAt));
  }

  /** The skills as they are now. A refresh does not change it. */
  get view(): CatalogView {
    return this.#snapshot.view;
  }

  /** The skills as one thread has them, with the next version of those in whose rollout it is. */
  viewFor(thread: string, pins: Record<string, string>): CatalogView {
    const taken = this.#rollouts.filter((rollout) => takesNext(rollout, thread, pins));
    return this.view.replacing(
      taken.flatMap(({ currentSkills }) => currentSkills),
      taken.flatMap(({ nextSkills }) => nextSkills),
    );
  }

  /** The skills that only threads on the next side of a rollout have. */
  get nextSkills(): Skill[] {
    return this.#rollouts.flatMap(({ nextSkills }) => nextSkills);
  }

  /** The version that is being rolled out to replace this one. */
  nextOf({ name }: Skill): Skill | undefined {
    return this.nextSkills.find((next) => skillKey(next.name) === skillKey(name));
  }

  /** The percentage of threads that get this next version. */
  shareOf(next: Skill): number | undefined {
    return this.#rollouts.find(({ nextSkills }) => nextSkills.includes(next))?.percent;
  }

  /** The lock file's name and content hash for an installed skill, or for the one that it lies in. */
  releaseOf({ path }: Skill): InstalledFolder | undefined {
    const holdsIt = (release: InstalledFolder): boolean => holds(release, path);
    return this.#rollouts.map(({ next }) => next).find(holdsIt) ?? this.#installed.inUse.find(holdsIt);
  }

  find(name: string): Skill | undefined {
    return this.view.find(name);
  }

  get(name: string): Skill {
    return this.view.get(name);
  }

  /** Whether its code may run and its `allowed-tools` count. */
  isTrusted(skill: Skill): boolean {
    return skill.isFromTrustedPlace || !needsTrust(skill) || this.config.trust.has(trustableOf(skill));
  }

  /** Records a person's trust in the skill's code as it is now. */
  trust(skill: Skill): void {
    this.config.trust.add(trustableOf(skill));
  }

  #read(): void {
    const stamps = new Stamps();
    this.revision++;
    this.#installed.refresh(stamps);
    const { inUse, rollouts } = this.#installed;
    const nexts = rollouts.map(({ next }) => next);
    const installed = [...inUse, ...nexts].map(({ folder }) => folder);
    const { folders, diagnostics } = this.#walker.walk(skillPlaces(this.config, installed, this.#cwd), stamps);
    for (const path of installed.filter((folder) => !existsSync(folder)))
      diagnostics.push({
        path,
        severity: "error",
        message: "It is in the lock file, but missing. Run: skillgate install",
      });
    const readers = new Map<string, SkillReader>();
    const all = folders.map((found) => {
      const reader = this.#readers.get(found.path) ?? new SkillReader();
      readers.set(found.path, reader);
      return reader.read(found, stamps);
    });
    const readings = all.filter(({ path }) => !nexts.some((next) => holds(next, path)));
    const isSame = readings.length === this.#readings.length && readings.every((now, at) => now === this.#readings[at]);
    if (!isSame || !this.#snapshot) this.#snapshot = nextSnapshot(readings, this.#snapshot, this.#isEnabled());
    this.#rollouts = rollouts.flatMap((rollout) => {
      const nextReadings = all.filter(({ path }) => holds(rollout.next, path));
      for (const { path, problems } of nextReadings)
        diagnostics.push(
          ...problems.filter(({ severity }) => severity === "error").map((found) => ({ path, ...found })),
        );
      return this.#sidesOf(rollout, nextReadings) ?? [];
    });
    [this.#readers, this.#readings, this.#placeDiagnostics, this.#stamps] = [readers, readings, diagnostics, stamps];
  }

  /** A skill that is disabled, or shadowed by another place, stays so. */
  #sidesOf(rollout: Rollout, nextReadings: Reading[]): Sides | undefined {
    const [top, ...inner] = nextReadings.flatMap(({ skill }) => (skill && !skill.fault ? [skill] : []));
    if (top?.folder !== rollout.next.folder || this.find(top.name)?.folder !== rollout.current.folder) return undefined;
    const currentSkills = this.skills.filter(({ path }) => holds(rollout.current, path));
    const nextSkills = [top];
    for (const skill of inner.filter(this.#isEnabled())) {
      const rival = nextSkills.find(({ name }) => skillKey(name) === skillKey(skill.name)) ?? this.find(skill.name);
      if (!rival || currentSkills.includes(rival)) nextSkills.push(skill);
    }
    return { ...rollout, currentSkills, nextSkills };
  }

  #isEnabled(): (skill: Skill) => boolean {
    const entries = Object.entries(this.config.settings.skillSettings);
    const overrides = new Map(entries.map(([name, { enabled }]) => [skillKey(name), enabled]));
    return (skill) => overrides.get(skillKey(skill.name)) ?? skill.enabled;
  }
}

function holds({ folder }: InstalledFolder, path: string): boolean {
  return path.startsWith(folder + sep);
}
