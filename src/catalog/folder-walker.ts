import { type Dirent, existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import type { Config } from "../config/config.js";
import { messageOf } from "../util/errors.js";
import { packageRoot } from "../util/package-info.js";
import { isInside } from "../util/paths.js";
import { adviceOnPluginFolder } from "./plugins.js";
import { isSampleFolder } from "./samples.js";
import type { Diagnostic } from "./skill.js";
import type { Stamps } from "./stamp.js";

export interface Place {
  path: string;
  /** Its skills' code runs without asking. */
  isTrusted: boolean;
}

/** Where skills are looked for. The first place wins a clash of names. */
export function skillPlaces({ namedFolders }: Config, installed: string[], cwd: string): Place[] {
  const shipped = join(packageRoot, "skills");
  const isShipped = (path: string): boolean => existsSync(path) && realpathSync(path) === realpathSync(shipped);
  if (namedFolders) {
    return namedFolders.paths.map((path) => ({ path, isTrusted: namedFolders.isTrusted || isShipped(path) })).reverse();
  }
  const agentFolders = (base: string): string[] => [join(base, ".agents", "skills"), join(base, ".claude", "skills")];
  const found = [join(cwd, "skills"), ...agentFolders(cwd)].filter((path) => !isShipped(path));
  const personal = agentFolders(homedir()).filter((path) => !isShipped(path));
  return [
    ...[...found, ...installed, ...personal].map((path) => ({ path, isTrusted: false })),
    { path: shipped, isTrusted: true },
  ];
}

export interface SkillFolder {
  /** The SKILL.md. */
  path: string;
  folder: string;
  /** Every file beneath the folder, relative to it, with forward slashes. */
  files: string[];
  isTrusted: boolean;
}

interface Listing {
  stamp: string;
  entries: Pick<Dirent, "name" | "isFile" | "isDirectory" | "isSymbolicLink">[];
}

interface Visit {
  path: string;
  realPath: string;
  depth: number;
  isTrusted: boolean;
  /** The skills that contain this folder, each with the relative path from its own folder to this one. */
  owners: { skill: SkillFolder; realPath: string; prefix: string }[];
}

const skippedFolders = new Set(["node_modules", ".git", "__pycache__", ".venv"]);
const resourceFolders = new Set(["references", "assets", "templates", "docs"]);
const MAX_DEPTH = 32;
const MAX_FOLDERS = 500_000;

/** Finds skill folders. It holds no file watchers: each walk stats the folders and lists only those that changed. */
export class FolderWalker {
  #listings = new Map<string, Listing>();

  walk(places: readonly Place[], stamps: Stamps): { folders: SkillFolder[]; diagnostics: Diagnostic[] } {
    const walk = new Walk(this.#listings, stamps);
    for (const { path } of places) stamps.of(path);
    for (const { path, isTrusted } of places.filter((place) => existsSync(place.path))) {
      walk.run({ path, realPath: realpathSync(path), depth: 0, isTrusted, owners: [] });
    }
    this.#listings = walk.listings;
    return walk;
  }
}

class Walk {
  readonly folders: SkillFolder[] = [];
  readonly diagnostics: Diagnostic[] = [];
  /** The listings are keyed by real path, so that a folder which two paths lead to is read once. */
  readonly listings = new Map<string, Listing>();

  constructor(
    private readonly earlier: Map<string, Listing>,
    private readonly stamps: Stamps,
  ) {}

  // The walk is breadth first, so that the shallower of two skills with one name wins.
  run(root: Visit): void {
    const queue = [root];
    for (const visit of queue) {
      if (this.listings.size >= MAX_FOLDERS) {
        this.#warn(root.path, `It has more than ${MAX_FOLDERS} folders; the rest were not searched.`);
        return;
      }
      if (!this.listings.has(visit.realPath)) this.#reporting(visit.path, () => this.#visit(visit, queue));
    }
  }

  #visit(visit: Visit, queue: Visit[]): void {
    if (visit.depth > MAX_DEPTH) throw new Error(`it lies more than ${MAX_DEPTH} folders deep`);
    const { entries } = this.#list(visit.realPath);
    const skill = skillAt(visit, entries);
    const owners = skill ? [...visit.owners, { skill, realPath: visit.realPath, prefix: "" }] : visit.owners;
    if (skill) this.folders.push(skill);
    const isPlugin = owners.length === 0 && entries.some(({ name }) => name === ".claude-plugin");
    const advice = isPlugin && adviceOnPluginFolder(visit.path);
    if (advice) this.#warn(visit.path, advice);
    const enter = (name: string, realPath: string, inside = owners): void => {
      const next = inside.map((owner) => ({ ...owner, prefix: `${owner.prefix}${name}/` }));
      queue.push({ ...visit, path: join(visit.path, name), realPath, depth: visit.depth + 1, owners: next });
    };
    const addFile = (name: string): void => {
      for (const owner of owners) owner.skill.files.push(owner.prefix + name);
    };
    for (const entry of entries) {
      const { name } = entry;
      if (skippedFolders.has(name)) continue;
      if (entry.isFile()) addFile(name);
      else if (entry.isDirectory()) enter(name, join(visit.realPath, name));
      else if (entry.isSymbolicLink()) {
        this.stamps.of(join(visit.path, name));
        this.#reporting(join(visit.path, name), () => {
          const target = realpathSync(join(visit.path, name));
          const stats = statSync(target);
          if (stats.isFile()) addFile(name);
          if (!stats.isDirectory() || isInside(target, visit.realPath)) return;
          // A skill's link to some other part of the disk is no part of it.
          if (owners.length === 0 || existsSync(join(target, "SKILL.md"))) enter(name, target, []);
        });
      }
    }
  }

  #list(realPath: string): Listing {
    const stamp = this.stamps.of(realPath);
    let listing = this.earlier.get(realPath);
    if (listing?.stamp !== stamp) {
      const entries = readdirSync(realPath, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
      listing = { stamp, entries };
    }
    this.listings.set(realPath, listing);
    return listing;
  }

  #reporting(path: string, look: () => void): void {
    try {
      look();
    } catch (error) {
      this.#warn(path, `Skipped: ${messageOf(error)}`);
    }
  }

  #warn(path: string, message: string): void {
    this.diagnostics.push({ path, severity: "warning", message });
  }
}

function skillAt({ path, isTrusted, owners }: Visit, entries: Listing["entries"]): SkillFolder | undefined {
  // The entries are sorted, so SKILL.md comes before its other spellings.
  const name = entries.find((entry) => entry.name.toLowerCase() === "skill.md" && !entry.isDirectory())?.name;
  const isReference = name !== "SKILL.md" && owners.length > 0 && resourceFolders.has(basename(path));
  if (owners.some(({ prefix }) => isSampleFolder(prefix))) return undefined;
  return name && !isReference ? { path: join(path, name), folder: path, files: [], isTrusted } : undefined;
}
