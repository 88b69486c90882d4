import { existsSync, lstatSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { Config } from "../config/config.js";
import { SkillgateError } from "../util/errors.js";
import { isInside } from "../util/paths.js";
import { findGuardedPaths, type GuardedPaths, holdsKeys, wouldRunOutside } from "./guarded-paths.js";
import { isPlainGitPath, Repository, settingsWithoutLogins } from "./repository.js";
import type { Mount, SkillFolder } from "./sandbox/command.js";
import { isPlaceFree } from "./sandbox/skill-folders.js";

/** bubblewrap takes 9,000 arguments at most. */
const MAX_MOUNTS = 2000;

/** What one command needs to run in a user's folder. */
export interface CommandGuard {
  mounts: Mount[];
  env: Record<string, string>;
  /**
   * A path that does not exist cannot be made read-only. So this renames those that the command has made and that would
   * run outside the sandbox, and gives their new names.
   */
  setAsideNewCode(): string[];
}

const realPaths = (paths: string[]): string[] => paths.filter(existsSync).map((path) => realpathSync(path));

/** The folder that `--dir` names, with the rules for what may be read and changed there. */
export class UsersFolder {
  readonly #private: string[];

  constructor(
    readonly path: string,
    private readonly config: Pick<Config, "home" | "namedFolders">,
  ) {
    this.#private = realPaths([config.home, ...this.#envFiles.filter((file) => holdsKeys(path, file))]).filter((own) =>
      isInside(path, own),
    );
  }

  /** The .env files that skillgate reads when it is started here, or where it was started this time. */
  get #envFiles(): string[] {
    return [this.path, process.cwd()].map((folder) => join(folder, ".env"));
  }

  isSecret(file: string): boolean {
    return (
      holdsKeys(this.path, file) ||
      this.#private.some((path) => isInside(path, file)) ||
      settingsWithoutLogins(file) !== undefined
    );
  }

  /** Throws if no tool may write the file at this real path. It was `asked` for by a path that may be a link. */
  checkWritable(file: string, asked: string): void {
    const name = relative(this.path, file);
    if (this.isSecret(file) || this.isSecret(asked))
      throw new SkillgateError(`${name} is for the user's keys, so only they can change it.`);
    const { code, skills } = this.#find(new Repository(this.path));
    const guarded = [...code, ...realPaths(code), ...skills].map((path) => path.toLowerCase());
    if (wouldRunOutside(this.path, file) || guarded.some((path) => isInside(path, file.toLowerCase()))) {
      throw new SkillgateError(`${name} would run outside the sandbox, so only the user can change it. Tell them how.`);
    }
  }

  /** `ownFolder` is the thread's, which holds what skillgate saves. */
  guardCommand(ownFolder: string, loaded: readonly SkillFolder[]): CommandGuard {
    const repository = new Repository(this.path);
    const roots = [this.path, repository.sharedFolder ?? []].flat();
    const within = (paths: string[]): string[] =>
      [...new Set(realPaths(paths))].filter((path) => roots.some((root) => isInside(root, path)));
    const before = this.#find(repository);
    const closed = within([...before.secrets, ...this.#private]);
    const readOnly = within([...before.code, ...before.skills, ...repository.otherWorktrees]);
    // A mount point cannot be renamed, so no command can swap a guarded path by moving a folder above it.
    const pinned = within([...readOnly, ...this.#private].flatMap(foldersAbove)).filter(
      (folder) => folder !== this.path && !readOnly.some((path) => isInside(path, folder)),
    );
    const mounts = [
      ...pinned.sort().map((path): Mount => ({ path, access: "write" })),
      ...readOnly.sort().map((path): Mount => ({ path, access: "read", text: settingsWithoutLogins(path) })),
      ...closed
        .sort()
        .reverse()
        .map((path): Mount => ({ path, access: "none" })),
      { path: ownFolder, access: "write" } as const,
    ];
    if (mounts.length > MAX_MOUNTS) {
      throw new SkillgateError(`${this.path} has over ${MAX_MOUNTS} paths to guard. Give a smaller folder with --dir.`);
    }

    repository.refreshIndex(closed.filter((path) => isInside(this.path, path)));
    // Git must not take the loaded skills or a covered file for the user's new work.
    const placed = loaded.map(({ name }) => join(this.path, "skills", name)).filter(isPlaceFree);
    const patterns = [...placed, ...closed].map((path) => `/${relative(this.path, path).replace(/[*?[]/g, "\\$&")}`);
    const ignoreFile = join(ownFolder, ".git-ignored");
    // An earlier command may have left a link there.
    rmSync(ignoreFile, { force: true, recursive: true });
    writeFileSync(ignoreFile, [repository.ignored, ...patterns].join("\n"), { flag: "wx" });

    const identify = (path: string): string => `${path}\0${realPaths([path])}`;
    const known = new Set([...before.code, ...before.halves].filter(isPresent).map(identify));
    return {
      mounts,
      env: repository.environment(ignoreFile),
      setAsideNewCode: () =>
        this.#find(repository)
          .code.filter((path) => !known.has(identify(path)) && !isPlainGitPath(path))
          .flatMap((path) => (isPresent(path) ? [relative(this.path, setAside(path))] : [])),
    };
  }

  #find(repository: Repository): GuardedPaths {
    const { secrets, code, skills, halves } = findGuardedPaths(this.path);
    const { sharedFolder, namedCode } = repository;
    const isHere = (path: string): boolean => path !== this.path && isInside(this.path, path);
    const isOurs = (path: string): boolean => this.#private.some((own) => own !== path && isInside(own, path));
    const envFiles = this.#envFiles.filter((file) => holdsKeys(this.path, file));
    // All code in a folder that the operator named runs with no question, including a skill that is added later.
    const named = realPaths(this.config.namedFolders?.paths ?? []).filter((path) => isInside(this.path, path));
    return {
      halves,
      secrets: secrets.filter((path) => !isOurs(path)),
      code: [
        ...[...code, ...namedCode, ...envFiles].filter((path) => isHere(path) && !isOurs(path)),
        ...(sharedFolder ? findGuardedPaths(sharedFolder).code : []),
      ],
      skills: [...skills, ...named].filter((path) => !isOurs(path)),
    };
  }
}

function isPresent(path: string): boolean {
  return existsSync(dirname(path)) && lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

function foldersAbove(path: string): string[] {
  return dirname(path) === path ? [] : [dirname(path), ...foldersAbove(dirname(path))];
}

function setAside(path: string): string {
  let target = `${path}.unapproved`;
  while (isPresent(target)) target += "_";
  renameSync(path, target);
  return target;
}
