import { posix, sep } from "node:path";
import type { Config } from "../config/config.js";
import { messageOf } from "../util/errors.js";
import { type Lock, lockPath, type Membership, type Release, readLock, releaseFolder } from "./lock-file.js";
import type { Diagnostic } from "./skill.js";
import type { Stamps } from "./stamp.js";

/** An installed version of a skill. */
export interface InstalledFolder {
  /** Its folder's name in the source, by which other skills refer to it. */
  sourceFolder: string;
  name: string;
  folder: string;
  hash: string;
  /** The git URL or the folder that it was installed from. */
  source: string;
  plugin?: Membership;
}

export interface Rollout {
  current: InstalledFolder;
  next: InstalledFolder;
  percent: number;
}

/** The versions that the lock file puts in use. If the file becomes unreadable, the last good contents still apply. */
export class InstalledSkills {
  inUse: InstalledFolder[] = [];
  rollouts: Rollout[] = [];
  diagnostics: Diagnostic[] = [];
  #stamp: string | undefined;

  constructor(private readonly config: Config) {}

  refresh(stamps: Stamps): void {
    if (this.config.namedFolders) return;
    const path = lockPath(this.config.home);
    const stamp = stamps.of(path);
    if (stamp === this.#stamp) return;
    this.#stamp = stamp;
    try {
      this.#take(readLock(path));
      const notes = this.inUse.flatMap(({ plugin }) =>
        plugin?.unsupported ? [`The plugin ${plugin.name}: ${plugin.unsupported.join(" ")}`] : [],
      );
      this.diagnostics = [...new Set(notes)].map((message) => ({ path, severity: "warning", message }));
    } catch (error) {
      this.diagnostics = [{ path, severity: "error", message: messageOf(error).replace(`${path}: `, "") }];
    }
  }

  #take({ skills }: Lock): void {
    const { home, nextForAll } = this.config;
    [this.inUse, this.rollouts] = [[], []];
    for (const [name, entry] of Object.entries(skills)) {
      const place = ({ hash, path, source, plugin }: Release): InstalledFolder => ({
        name,
        hash,
        sourceFolder: posix.basename(path),
        plugin,
        source,
        folder: releaseFolder(home, name, { hash }),
      });
      const current = place(entry.current);
      const next = entry.rollout && place(entry.rollout.next);
      this.inUse.push(next && nextForAll?.includes(name) ? next : current);
      if (next && !nextForAll) this.rollouts.push({ current, next, percent: entry.rollout?.percent ?? 0 });
    }
  }
}

/** Whether the path is inside the installed version's folder. */
export function holds({ folder }: InstalledFolder, path: string): boolean {
  return path.startsWith(folder + sep);
}
