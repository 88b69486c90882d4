import type { Config } from "../config.js";
import { messageOf } from "../errors.js";
import { fingerprintOf } from "../trust-store.js";
import { type Lock, lockPath, readLock, releaseFolder } from "./lock-file.js";
import type { Diagnostic } from "./skill.js";
import type { Stamps } from "./stamp.js";

/** An installed version of a skill. */
export interface InstalledFolder {
  name: string;
  folder: string;
  hash: string;
}

export interface Rollout {
  current: InstalledFolder;
  next: InstalledFolder;
  percent: number;
}

/** With `rolloutSide: "next"`, `nextOnly` names the one rollout to take; the others stay on their current version. */
export type RolloutConfig = Config & { nextOnly?: string };

/** What the lock file says is in use. One that cannot be read leaves the last good reading in force. */
export class InstalledSkills {
  inUse: InstalledFolder[] = [];
  rollouts: Rollout[] = [];
  diagnostics: Diagnostic[] = [];
  #stamp: string | undefined;

  constructor(private readonly config: RolloutConfig) {}

  refresh(stamps: Stamps): void {
    if (this.config.namedFolders) return;
    const path = lockPath(this.config.home);
    const stamp = stamps.of(path);
    if (stamp === this.#stamp) return;
    this.#stamp = stamp;
    try {
      this.#take(readLock(path));
      this.diagnostics = [];
    } catch (error) {
      this.diagnostics = [{ path, severity: "error", message: messageOf(error).replace(`${path}: `, "") }];
    }
  }

  #take({ skills }: Lock): void {
    const { home, rolloutSide, nextOnly } = this.config;
    [this.inUse, this.rollouts] = [[], []];
    for (const [name, entry] of Object.entries(skills)) {
      const place = ({ hash }: { hash: string }): InstalledFolder => ({
        name,
        hash,
        folder: releaseFolder(home, name, { hash }),
      });
      const current = place(entry.current);
      const next = entry.rollout && place(entry.rollout.next);
      this.inUse.push(rolloutSide === "next" && name === nextOnly && next ? next : current);
      if (next && !rolloutSide) this.rollouts.push({ current, next, percent: entry.rollout?.percent ?? 0 });
    }
  }
}

/** A thread stays with the version that it last had. Until it has had one, its id decides, the same way on every replica. */
export function takesNext({ next, percent }: Rollout, thread: string, pins: Record<string, string>): boolean {
  if (Object.hasOwn(pins, next.name)) return pins[next.name] === next.hash;
  return Number.parseInt(fingerprintOf(next.hash, thread).slice(0, 8), 16) / 2 ** 32 < percent / 100;
}
