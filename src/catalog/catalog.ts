// This folder finds, reads and checks skill folders. It runs none of their code.
import { existsSync } from "node:fs";
import { allowedSkills, type Caller } from "../config/caller.js";
import type { Config } from "../config/config.js";
import { hasOwnTools, needsTrust, trustableOf } from "./code.js";
import { FolderWalker, skillPlaces } from "./folder-walker.js";
import { holds, type InstalledFolder, InstalledSkills } from "./installed.js";
import { skillKey } from "./names.js";
import { Rollouts } from "./rollouts.js";
import type { Diagnostic, Skill } from "./skill.js";
import { type Reading, SkillReader } from "./skill-reader.js";
import { nextSnapshot, type Snapshot } from "./snapshot.js";
import { Stamps } from "./stamp.js";
import type { CatalogView } from "./view.js";

// A look at the disk is followed by a rest twenty times as long, so a large catalog costs little, up to this limit.
const MAX_REST_MILLISECONDS = 700;

/** The skills that can be loaded, and what is wrong with those that cannot. */
export class Catalog {
  readonly #cwd = process.cwd();
  readonly #installed: InstalledSkills;
  readonly #walker = new FolderWalker();
  #readers = new Map<string, SkillReader>();
  #readings: Reading[] = [];
  #snapshot!: Snapshot;
  #placeDiagnostics: Diagnostic[] = [];
  #stamps: Stamps | undefined;
  #restUntil = 0;
  rollouts!: Rollouts;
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
    this.#restUntil = endedAt + Math.min(MAX_REST_MILLISECONDS, 20 * (endedAt - startedAt));
  }

  /** The skills as they are now. A refresh does not change it. */
  get view(): CatalogView {
    return this.#snapshot.view;
  }

  /** The skills that the caller's roles allow, each in the version that this thread has of a rollout. */
  viewFor(caller: Caller | undefined, thread: string, skillVersions: Record<string, string>): CatalogView {
    const view = this.rollouts.viewFor(thread, skillVersions);
    const allowed = allowedSkills(caller, this.config.settings);
    return allowed ? view.only(allowed) : view;
  }

  /** The lock file's name and content hash for an installed skill, or for the one that it lies in. */
  releaseOf(skill: Skill): InstalledFolder | undefined {
    return this.rollouts.bringing(skill)?.next ?? this.#installed.inUse.find((release) => holds(release, skill.path));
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

  /** It has tools of its own, which are off until it is trusted. */
  awaitsTrust(skill: Skill): boolean {
    return hasOwnTools(skill) && !this.isTrusted(skill);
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
    const sourceFolders = new Map([...inUse, ...nexts].map(({ folder, sourceFolder }) => [folder, sourceFolder]));
    const all = folders.map((found) => {
      const reader = this.#readers.get(found.path) ?? new SkillReader();
      readers.set(found.path, reader);
      return reader.read(found, stamps, sourceFolders.get(found.folder));
    });
    const isNext = ({ path }: Reading): boolean => nexts.some((next) => holds(next, path));
    const readings = all.filter((reading) => !isNext(reading));
    const isSame = readings.length === this.#readings.length && readings.every((now, at) => now === this.#readings[at]);
    if (!isSame || !this.#snapshot) this.#snapshot = nextSnapshot(readings, this.#snapshot, this.#isEnabled());
    const nextReadings = all.filter(isNext);
    for (const { path, problems } of nextReadings)
      diagnostics.push(...problems.filter(({ severity }) => severity === "error").map((found) => ({ path, ...found })));
    const candidates = nextReadings.flatMap(({ skill }) => (skill && !skill.fault ? [skill] : []));
    this.rollouts = new Rollouts(this.view, rollouts, candidates.filter(this.#isEnabled()));
    [this.#readers, this.#readings, this.#placeDiagnostics, this.#stamps] = [readers, readings, diagnostics, stamps];
  }

  #isEnabled(): (skill: Skill) => boolean {
    const entries = Object.entries(this.config.settings.skillSettings);
    const overrides = new Map(entries.map(([name, { enabled }]) => [skillKey(name), enabled]));
    return (skill) => overrides.get(skillKey(skill.name)) ?? skill.enabled;
  }
}
