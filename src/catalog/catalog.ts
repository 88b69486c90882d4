import type { Config } from "../config.js";
import { needsTrust, trustableOf } from "./code.js";
import { FolderWalker } from "./folder-walker.js";
import { skillKey } from "./names.js";
import { type Place, skillPlaces } from "./places.js";
import type { Diagnostic, Skill } from "./skill.js";
import { type Reading, SkillReader } from "./skill-reader.js";
import { nextSnapshot, type Snapshot } from "./snapshot.js";
import { Stamps } from "./stamp.js";
import type { CatalogView } from "./view.js";

// A look at the disk is followed by a rest twenty times as long, so a large catalog costs little, up to this limit.
const longestRestMilliseconds = 700;

/** The skills that can be loaded, and what is wrong with those that cannot. */
export class Catalog {
  readonly #places: Place[];
  readonly #walker = new FolderWalker();
  #readers = new Map<string, SkillReader>();
  #readings: Reading[] = [];
  #snapshot!: Snapshot;
  #placeDiagnostics: Diagnostic[] = [];
  #stamps: Stamps | undefined;
  #restUntil = 0;

  constructor(private readonly config: Config) {
    this.#places = skillPlaces(config);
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
    return [...settings, ...this.#placeDiagnostics, ...this.#snapshot.diagnostics];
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
    const { folders, diagnostics } = this.#walker.walk(this.#places, stamps);
    const readers = new Map<string, SkillReader>();
    const readings = folders.map((found) => {
      const reader = this.#readers.get(found.path) ?? new SkillReader();
      readers.set(found.path, reader);
      return reader.read(found, stamps);
    });
    const isSame = readings.length === this.#readings.length && readings.every((now, at) => now === this.#readings[at]);
    if (!isSame || !this.#snapshot) this.#snapshot = nextSnapshot(readings, this.#snapshot, this.#isEnabled());
    [this.#readers, this.#readings, this.#placeDiagnostics, this.#stamps] = [readers, readings, diagnostics, stamps];
  }

  #isEnabled(): (skill: Skill) => boolean {
    const entries = Object.entries(this.config.settings.skillSettings);
    const overrides = new Map(entries.map(([name, { enabled }]) => [skillKey(name), enabled]));
    return (skill) => overrides.get(skillKey(skill.name)) ?? skill.enabled;
  }
}
