import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { writeFileSync as writeAtomically } from "atomically";
import { needsTrust, trustableOf } from "../../catalog/code.js";
import { FolderWalker } from "../../catalog/folder-walker.js";
import { type LockEntry, lockOf, lockPath, type Release, readLock, releaseFolder } from "../../catalog/lock-file.js";
import type { Skill } from "../../catalog/skill.js";
import { type Reading, SkillReader } from "../../catalog/skill-reader.js";
import { Stamps } from "../../catalog/stamp.js";
import type { Config } from "../../config/config.js";
import { tryLockThread } from "../../store/thread-lock.js";
import { messageOf, SkillgateError } from "../../util/errors.js";
import { folderTree, hashOf, LIMITS, type SkillFile, withContent } from "./files.js";

export type Entries = ReadonlyMap<string, LockEntry>;
type Version = Pick<Release, "hash">;

/** The current version, and the next one too during a rollout. */
export function releasesInUse(entry: LockEntry | undefined): Release[] {
  return entry ? [entry.current, ...(entry.rollout ? [entry.rollout.next] : [])] : [];
}

/**
 * The installed skills on disk. A version's folder is not in use until the lock file names it, so an interrupted
 * command breaks nothing.
 */
export class Library {
  readonly staging: string;
  entries: Entries;
  /** Warnings to show along with the command's result. */
  readonly warnings = new Set<string>();
  /** Folders that no running process can be using, or that were removed on purpose. */
  readonly #disposable = new Set<string>();
  readonly #readings = new Map<string, Reading[]>();

  private constructor(readonly config: Config) {
    this.entries = new Map(Object.entries(readLock(lockPath(config.home)).skills));
    this.staging = join(config.home, "install-staging");
    rmSync(this.staging, { recursive: true, force: true });
    mkdirSync(this.staging);
  }

  /** Runs `work` under a lock, so that one command at a time changes the installed skills. */
  static async change<Result>(
    config: Config,
    onWait: () => void,
    work: (library: Library) => Promise<Result>,
  ): Promise<Result> {
    const unlock = await lockLibrary(config.home, onWait);
    try {
      const library = new Library(config);
      return await work(library).finally(() => library.#tidy());
    } finally {
      unlock();
    }
  }

  entry(name: string): LockEntry {
    const entry = this.entries.get(name);
    if (entry) return entry;
    const installed = [...this.entries.keys()].slice(0, 20).join(", ");
    throw new SkillgateError(`"${name}" is not installed. ${installed ? `Installed: ${installed}.` : "No skill is."}`);
  }

  folder(name: string, version: Version): string {
    return releaseFolder(this.config.home, name, version);
  }

  state(name: string, version: Version): "missing" | "edited" | "intact" {
    if (!existsSync(this.folder(name, version))) return "missing";
    return this.changes(name, version).isEdited ? "edited" : "intact";
  }

  changes(name: string, version: Version): LocalChanges {
    const folder = this.folder(name, version);
    return existsSync(folder) ? localChanges(folder, version.hash) : { isEdited: false, data: [] };
  }

  /** Reads a version as the catalog will: first the skill itself, then any skills inside its folder. */
  read(name: string, version: Version): Reading[] {
    const path = this.folder(name, version);
    let readings = this.#readings.get(path);
    if (!readings) {
      const stamps = new Stamps();
      const { folders } = new FolderWalker().walk([{ path, isTrusted: false }], stamps);
      readings = folders.map((found) => new SkillReader().read(found, stamps));
      this.#readings.set(path, readings);
    }
    return readings;
  }

  skillsOf(name: string, version: Version): Skill[] {
    return this.read(name, version).flatMap(({ skill }) => skill ?? []);
  }

  isTrusted(skill: Skill): boolean {
    return !needsTrust(skill) || this.config.trust.has(trustableOf(skill));
  }

  /** Writes a version's files to its folder. If an edited copy is already there, it is moved aside and kept. */
  place(name: string, version: Version, files: SkillFile[]): void {
    const folder = this.folder(name, version);
    const state = this.state(name, version);
    const modeOf = ({ kind }: SkillFile): number => (kind === "executable" ? 0o755 : 0o644);
    if (state === "intact") {
      for (const file of files) chmodSync(join(folder, file.path), modeOf(file));
      return;
    }
    const staged = join(mkdtempSync(join(this.staging, "new-")), name);
    for (const file of files) {
      mkdirSync(dirname(join(staged, file.path)), { recursive: true });
      writeFileSync(join(staged, file.path), file.content, { mode: modeOf(file), flag: "wx" });
    }
    mkdirSync(dirname(folder), { recursive: true });
    if (state === "edited") this.#setAside(folder);
    else this.#disposable.add(dirname(folder));
    noteInstalledFiles(folder, files);
    renameSync(staged, folder);
    this.#readings.delete(folder);
  }

  /** Replaces the lock file, which switches all versions at once. */
  save(entries: Entries): void {
    const now = new Date();
    for (const [name, entry] of this.entries) {
      if (entries.get(name) === entry) continue;
      // The grace period of the replaced versions starts now.
      const folders = releasesInUse(entry).map((release) => dirname(this.folder(name, release)));
      for (const folder of folders.filter(existsSync)) utimesSync(folder, now, now);
    }
    const lock = lockOf(Object.fromEntries([...entries].sort(([a], [b]) => (a < b ? -1 : 1))));
    writeAtomically(lockPath(this.config.home), `${JSON.stringify(lock, null, 2)}\n`);
    this.entries = entries;
  }

  /** Marks a skill's folders for deletion, with no grace period. */
  discard(name: string): void {
    for (const folder of foldersIn(join(this.config.home, "installed", name))) this.#disposable.add(folder);
  }

  #tidy(): void {
    for (const skillFolder of foldersIn(join(this.config.home, "installed"))) {
      try {
        this.#prune(skillFolder);
      } catch (error) {
        // Windows will not move a folder that a program has open. The next command tries again.
        this.warnings.add(`Old versions in ${skillFolder} stay for now: ${messageOf(error)}`);
      }
    }
    rmSync(this.staging, { recursive: true, force: true, maxRetries: 3 });
  }

  #prune(skillFolder: string): void {
    const name = basename(skillFolder);
    const entry = this.entries.get(name);
    const kept = [...releasesInUse(entry), ...(entry?.previous ?? [])];
    for (const folder of foldersIn(skillFolder)) {
      const hash = basename(folder);
      if (!/^[\da-f]{12}$/.test(hash) || kept.some((release) => release.hash.startsWith(hash))) continue;
      if (!this.#disposable.has(folder) && Date.now() - statSync(folder).mtimeMs < LIMITS.graceMinutes * 60_000)
        continue;
      const { isEdited, data } = this.changes(name, { hash });
      if (isEdited || data.length > 0) this.#setAside(join(folder, name));
      // The folder is moved before it is deleted, so that an interruption cannot leave half of a version.
      renameSync(folder, join(mkdtempSync(join(this.staging, "old-")), hash));
    }
    if (readdirSync(skillFolder).length === 0) rmdirSync(skillFolder);
  }

  #setAside(folder: string): void {
    const edited = join(this.config.home, "edited");
    mkdirSync(edited, { recursive: true });
    const kept = join(mkdtempSync(join(edited, `${new Date().toISOString().slice(0, 10)}-`)), basename(folder));
    renameSync(folder, kept);
    this.warnings.add(`Your edited copy of ${basename(folder)}, with any files that it wrote, is now in ${kept}.`);
  }
}

function foldersIn(folder: string): string[] {
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(folder, name));
}

async function lockLibrary(home: string, onWait: () => void): Promise<() => void> {
  for (let tenths = 0; tenths < LIMITS.gitSeconds * 10; tenths++) {
    const unlock = tryLockThread(home, "\0installed skills");
    if (unlock) return unlock;
    if (tenths === 10) onWait();
    await sleep(100);
  }
  throw new SkillgateError(`Another command is still changing the skills in ${home}.`);
}

export interface LocalChanges {
  isEdited: boolean;
  /** New files that are not edits, such as a cache, a database or a recording. */
  data: string[];
}

// A new file of instructions or code counts as a person's edit, unless it is in a tool's own dot-folder.
const authored = /^(?!\.|.*\/\.).*(\.(md|[cm]?[jt]s|py|sh)|(^|\/)mcp\.json)$/i;

// The list of installed files lies beside the folder. No skill's key has "_", so the name cannot clash. The number is
// the format's version.
const listOf = (folder: string): string => join(dirname(folder), "files_1.txt");

function noteInstalledFiles(folder: string, files: SkillFile[]): void {
  writeFileSync(listOf(folder), files.map(({ path }) => path.normalize()).join("\n"));
}

/** How a version's folder differs from what was installed. Without its list of files, any difference is an edit. */
function localChanges(folder: string, hash: string): LocalChanges {
  const { entries, read } = folderTree(folder);
  const installed = existsSync(listOf(folder)) && new Set(readFileSync(listOf(folder), "utf8").split("\n"));
  const isData = (path: string): boolean => installed && !installed.has(path.normalize()) && !authored.test(path);
  const own = entries.filter(({ path }) => !isData(path));
  return {
    isEdited: !hashOf(withContent(own, read(own))).startsWith(hash),
    data: entries.map(({ path }) => path).filter(isData),
  };
}
