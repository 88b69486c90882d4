// workspace/ is where a thread's files live and its commands run. This file is the thread's folder, and sandbox/
// confines commands to it.

import { createHash } from "node:crypto";
import { chmodSync, existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, statSync } from "node:fs";
import { copyFile, readFile, rm } from "node:fs/promises";
import { basename, dirname, join, parse, relative, resolve, sep } from "node:path";
import { globSync } from "tinyglobby";
import { SkillgateError } from "../util/errors.js";
import { isInside } from "../util/paths.js";
import { isSecretPath } from "./guarded-paths.js";
import { repairFolder } from "./repair.js";
import { replaceFile } from "./replace-file.js";

export type WorkspaceSnapshot = ReadonlyMap<string, string>;

const queues = new Map<string, Promise<unknown>>();

/** A thread's own folder. It is made on first write. */
export class Workspace {
  readonly folder: string;

  /** It is a folder of the user's own, given with `--dir`. */
  readonly isUsersFolder: boolean = false;

  constructor(home: string, thread: string) {
    // Any other id is hashed: it may be a path, or differ from another only in letter case.
    const name = /^[a-z0-9-]{1,64}$/.test(thread)
      ? thread
      : `_${createHash("sha256").update(thread).digest("hex").slice(0, 32)}`;
    this.folder = join(home, "workspaces", `t-${name}`);
  }

  /** Makes the folder, and gives its real path. */
  create(): string {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    if ((statSync(this.folder).mode & 0o700) !== 0o700) chmodSync(this.folder, 0o700);
    return realpathSync(this.folder);
  }

  /** Keeps the files within reach after a command, and gives the new paths of any that had to be renamed. */
  repair(): string[] {
    return repairFolder(this.create(), 0o500);
  }

  async delete(): Promise<void> {
    repairFolder(this.folder, 0o700);
    await rm(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }

  /** The path for a file that skillgate itself saves: under `results/`, unless something of the user's is in the way. */
  ownPath(name: string): string {
    for (let copy = 1; ; copy++) {
      const folder = copy === 1 ? "results" : `results-${copy}`;
      const found = lstatSync(join(this.create(), folder), { throwIfNoEntry: false });
      if (found && !(found.isDirectory() && found.mode & 0o200)) continue;
      const file = lstatSync(join(this.folder, folder, name), { throwIfNoEntry: false });
      if (!file || (file.isFile() && file.mode & 0o200)) return `${folder}/${name}`;
    }
  }

  /** What a person must have allowed before the file at `path` is written. With no path: before a command runs. */
  permissionsToWrite(_path?: string): string[] {
    return this.isUsersFolder ? [`changes in ${this.folder}`] : [];
  }

  /** Whether the file, named by a full or a relative path, holds the user's keys. It is not to be read or searched. */
  isSecret(path: string): boolean {
    return this.isUsersFolder && isSecretPath(relative(this.folder, resolve(this.folder, path)).replaceAll(sep, "/"));
  }

  hasFiles(): boolean {
    return existsSync(this.folder) && readdirSync(this.folder).length > 0;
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
    const root = this.create();
    const wanted = resolve(root, path);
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
      const file = this.resolve(path);
      if (existsSync(file) && !statSync(file).isFile()) throw new SkillgateError(`${path} is not a regular file.`);
      mkdirSync(dirname(file), { recursive: true });
      if (expected && !expected.equals(await readFile(file)))
        throw new SkillgateError(`${path} changed meanwhile, so it was not written. Try again.`);
      await replaceFile(file, content);
    }, signal);
  }

  /** Copies a user's file in, and gives its name there. A different file of the same name is kept. */
  async copyIn(source: string): Promise<string> {
    if (!statSync(source, { throwIfNoEntry: false })?.isFile()) throw new SkillgateError(`There is no file ${source}.`);
    const { name, ext } = parse(source);
    for (let copy = 1; ; copy++) {
      const target = join(this.create(), copy === 1 ? name + ext : `${name}-${copy}${ext}`);
      // The name "skills" is reserved for the loaded skills.
      if (/^skills$/i.test(basename(target))) continue;
      const taken = lstatSync(target, { throwIfNoEntry: false });
      if (!taken) await copyFile(source, target);
      if (!taken || (taken.isFile() && (await readFile(target)).equals(await readFile(source))))
        return basename(target);
    }
  }

  /** Each file's relative path, with a stamp of its size and time. */
  snapshot(): WorkspaceSnapshot {
    const ignore = ["**/node_modules/**", "**/__pycache__/**"];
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
