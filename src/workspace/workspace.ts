// workspace/ is where a thread's files live and its commands run. This file is the thread's folder, and sandbox/
// confines commands to it.

import { createHash } from "node:crypto";
import { chmodSync, existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, statSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, relative, resolve, sep } from "node:path";
import { globSync } from "tinyglobby";
import type { Config } from "../config/config.js";
import { SkillgateError } from "../util/errors.js";
import { isInside } from "../util/paths.js";
import { copyAttachment } from "./attachments.js";
import { deleteFolder, repairFolder } from "./repair.js";
import { replaceFile } from "./replace-file.js";
import { repositoryTop } from "./repository.js";
import type { SkillFolder } from "./sandbox/command.js";
import { type CommandGuard, UsersFolder } from "./users-folder.js";

export type WorkspaceSnapshot = ReadonlyMap<string, string>;

const queues = new Map<string, Promise<unknown>>();

/** Where a thread's files are: a folder of its own, which is made on first write, or else the user's. */
export class Workspace {
  /** What relative paths start from. */
  readonly folder: string;
  /** The thread's own folder. Only this one is ever repaired or deleted, and it takes what skillgate itself saves. */
  readonly ownFolder: string;
  readonly #attachmentRecord: string;
  readonly #temporaryFolder: string;

  constructor(
    home: string,
    thread: string,
    private readonly usersFolder?: UsersFolder,
  ) {
    // Any other id is hashed: it may be a path, or differ from another only in letter case.
    const name = /^[a-z0-9-]{1,64}$/.test(thread)
      ? thread
      : `_${createHash("sha256").update(thread).digest("hex").slice(0, 32)}`;
    this.ownFolder = join(home, "workspaces", `t-${name}`);
    this.folder = usersFolder?.path ?? this.ownFolder;
    this.#attachmentRecord = join(home, "attachments", `t-${name}.json`);
    this.#temporaryFolder = join(home, "tmp", `t-${name}`);
  }

  static of(config: Config, thread: string): Workspace {
    return new Workspace(config.workspaceHome, thread, config.dir ? new UsersFolder(config.dir, config) : undefined);
  }

  /** It is a folder of the user's own, given with `--dir`. */
  get isUsersFolder(): boolean {
    return this.usersFolder !== undefined;
  }

  /** If the user's folder is only a part of a repository, that repository's top folder. Commands cannot see it. */
  get repositoryAbove(): string | undefined {
    const top = this.usersFolder && repositoryTop(this.folder);
    // A repository of the whole home folder holds the user's settings, and is no project.
    return top && top !== this.folder && !isInside(top, homedir()) ? top : undefined;
  }

  /** Makes the folder, and gives its real path. */
  create(): string {
    return this.usersFolder?.path ?? this.#createOwn();
  }

  /** Makes the folder that the thread's commands see as /tmp, and gives its real path. */
  createTemporary(): string {
    return createPrivateFolder(this.#temporaryFolder);
  }

  #createOwn(): string {
    return createPrivateFolder(this.ownFolder);
  }

  /** Keeps the thread's own files within reach after a command, and gives the new paths of any that had to be renamed. */
  repair(): string[] {
    return repairFolder(this.#createOwn(), 0o500);
  }

  /** Deletes the thread's own folder, never the user's. */
  async delete(): Promise<void> {
    await deleteFolder(this.ownFolder);
    await this.deleteWorkingData();
  }

  /** Deletes what only a later turn would need: the thread's /tmp, and the record of its attachments. */
  async deleteWorkingData(): Promise<void> {
    await deleteFolder(this.#temporaryFolder);
    await rm(this.#attachmentRecord, { force: true });
  }

  /** The path for a file that skillgate itself saves: under `results/`, unless something of the user's is in the way. */
  ownPath(name: string): string {
    for (let copy = 1; ; copy++) {
      const folder = copy === 1 ? "results" : `results-${copy}`;
      const found = lstatSync(join(this.#createOwn(), folder), { throwIfNoEntry: false });
      if (found && !(found.isDirectory() && found.mode & 0o200)) continue;
      const file = lstatSync(join(this.ownFolder, folder, name), { throwIfNoEntry: false });
      if (!file || (file.isFile() && file.mode & 0o200)) return this.#pathOfOwn(`${folder}/${name}`);
    }
  }

  /** Beside a user's folder, the thread's own files go by their full paths. */
  #pathOfOwn(name: string): string {
    return this.usersFolder ? join(this.#createOwn(), name) : name;
  }

  /** The folder whose rules hold for the file at this full path. */
  #usersFolderOf(file: string): UsersFolder | undefined {
    return this.usersFolder && !isInside(this.#createOwn(), file) ? this.usersFolder : undefined;
  }

  /**
   * What a person must have allowed before the file at `path` is written. With no path: before a command runs. It throws
   * for a file that no approval opens, so that nobody is asked in vain.
   */
  permissionsToWrite(path?: string): string[] {
    if (!this.usersFolder) return [];
    if (path !== undefined && !this.#usersFolderOf(this.#resolveForWriting(path))) return [];
    return [`changes in ${this.folder}`];
  }

  #resolveForWriting(path: string): string {
    const file = this.resolve(path);
    this.#usersFolderOf(file)?.checkWritable(file, resolve(this.folder, path));
    return file;
  }

  /** Whether the file, named by a full or a relative path, holds the user's keys. It is not to be read or searched. */
  isSecret(path: string): boolean {
    const file = resolve(this.folder, path);
    return this.usersFolder?.isSecret(file) === true && this.#usersFolderOf(file) !== undefined;
  }

  /** What a command needs in a user's folder. Call it just before the command runs. */
  guardCommand(loaded: readonly SkillFolder[]): CommandGuard | undefined {
    return this.usersFolder?.guardCommand(this.#createOwn(), loaded);
  }

  hasFiles(): boolean {
    return this.isUsersFolder || (existsSync(this.folder) && readdirSync(this.folder).length > 0);
  }

  /**
   * Runs `work` under the workspace's lock, so that a command cannot swap in a link after a file tool has checked a
   * path. If `signal` aborts during the wait, the work never starts, since its call has already been reported as
   * failed.
   */
  async exclusive<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const turn = Promise.allSettled([queues.get(this.folder)]).then(() => {
      signal?.throwIfAborted();
      return work();
    });
    queues.set(this.folder, turn);
    try {
      return await turn;
    } finally {
      if (queues.get(this.folder) === turn) queues.delete(this.folder);
    }
  }

  /** The real path of a file in the workspace, which need not exist. No path or link may lead out. */
  resolve(path: string): string {
    const wanted = resolve(this.create(), path);
    const root = this.#usersFolderOf(wanted)?.path ?? this.#createOwn();
    let existing = wanted;
    while (isInside(root, existing) && !lstatSync(existing, { throwIfNoEntry: false })) existing = dirname(existing);
    // A link that leads nowhere has no real path, and writing to it would create its target.
    const real =
      isInside(root, wanted) && existsSync(existing) && join(realpathSync(existing), relative(existing, wanted));
    if (!real || !isInside(root, real)) throw new SkillgateError(`${path} is outside the workspace.`);
    return real;
  }

  /** With `expected`, the file is written only if it still holds those bytes. */
  write(path: string, content: string | Uint8Array, signal?: AbortSignal, expected?: Buffer): Promise<void> {
    return this.exclusive(async () => {
      const file = this.#resolveForWriting(path);
      if (existsSync(file) && !statSync(file).isFile()) throw new SkillgateError(`${path} is not a regular file.`);
      mkdirSync(dirname(file), { recursive: true });
      if (expected && !expected.equals(await readFile(file)))
        throw new SkillgateError(`${path} changed meanwhile, so it was not written. Try again.`);
      await replaceFile(file, content);
    }, signal);
  }

  /** Copies a user's file or folder in, unless it is there already, and gives its path in the workspace. */
  async copyIn(source: string): Promise<string> {
    const real = existsSync(source) && realpathSync(source);
    if (real && this.isUsersFolder && isInside(this.folder, real)) {
      return relative(this.folder, real).replaceAll(sep, "/") || ".";
    }
    const locate = (name: string): string => this.resolve(join(this.#createOwn(), name));
    return this.#pathOfOwn(await copyAttachment(source, this.#attachmentRecord, locate));
  }

  /** Each file's relative path, with a stamp of its size and time. */
  snapshot(): WorkspaceSnapshot {
    const ignore = ["**/node_modules/**", "**/__pycache__/**", "**/site-packages/**"];
    const files = existsSync(this.folder)
      ? globSync("**", { cwd: this.folder, ignore, followSymbolicLinks: false })
      : [];
    return new Map(
      files.sort().map((file) => {
        const stats = lstatSync(join(this.folder, file), { throwIfNoEntry: false });
        return [file, `${stats?.size}:${stats?.ctimeMs}`];
      }),
    );
  }

  changedSince(before: WorkspaceSnapshot): string[] {
    return [...this.snapshot()].filter(([file, stamp]) => before.get(file) !== stamp).map(([file]) => file);
  }
}

function createPrivateFolder(folder: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if ((statSync(folder).mode & 0o700) !== 0o700) chmodSync(folder, 0o700);
  return realpathSync(folder);
}
