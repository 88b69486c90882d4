// What git needs in order to work on a user's folder inside the sandbox, where the user's own settings are out of sight.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { devNull, homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import which from "which";
import { isInside } from "../util/paths.js";
import { entriesOf } from "./sandbox/host-paths.js";

type GitSettings = [key: string, value: string][];

/** What `git init` and `git clone` write. None of these names a program. */
const PLAIN_KEY =
  /^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf)|extensions\.(objectformat|refstorage)|user\.(name|email)|remote\..+\.(url|fetch|tagopt)|branch\..+\.(remote|merge))$/;

const URL_LOGIN = /(?<=https?:\/\/)[^/\s"]+@/gi;
const SECRET_SETTING = /^[ \t]*(extraheader|[\w-]*(pass|password|token|secret))[ \t]*=.*$/gim;

/** Runs git outside the sandbox. It gives nothing if git fails or is not installed. */
function runGit(folder: string, args: string[], variables: Record<string, string> = {}): string | undefined {
  const git = which.sync("git", { nothrow: true });
  if (!git) return undefined;
  const env = { ...process.env, ...variables };
  const { status, stdout } = spawnSync(git, ["-C", folder, ...args], { encoding: "utf8", timeout: 5000, env });
  return status === 0 ? stdout : undefined;
}

function asVariables(settings: GitSettings): Record<string, string> {
  return Object.fromEntries([
    ["GIT_CONFIG_COUNT", String(settings.length)],
    ...settings.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]),
  ]);
}

/** The top folder of the repository that this folder is, or is part of. */
export function repositoryTop(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : repositoryTop(dirname(folder));
}

/** If the file is a repository's settings and holds a login, as in a remote's address, gives its text without that. */
export function settingsWithoutLogins(file: string): string | undefined {
  const isSettings = /^config(\.worktree)?$/i.test(basename(file)) && existsSync(join(file, "../HEAD"));
  if (!isSettings || !statSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
  const text = readFileSync(file, "utf8");
  const cleaned = text.replace(URL_LOGIN, "").replace(SECRET_SETTING, "");
  return cleaned === text ? undefined : cleaned;
}

/** Listing settings runs nothing that they name. */
function listSettings(folder: string, ...options: string[]): GitSettings | undefined {
  const stdout = runGit(folder, ["config", "--list", "-z", ...options]);
  if (stdout === undefined) return undefined;
  return [...stdout.matchAll(/([^\n\0]+)\n?([^\0]*)\0/g)].map(([, key = "", value = ""]) => [key, value]);
}

/** Whether this part of a new repository is as git itself makes it. */
export function isPlainGitPath(path: string): boolean {
  if (!existsSync(join(path, "../HEAD"))) return false;
  // Each hook in the folder is judged by itself.
  if (basename(path) === "hooks") return existsSync(path) && realpathSync(path) === path;
  if (basename(path) !== "config" || !statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  return listSettings(homedir(), "--file", path)?.every(([key]) => PLAIN_KEY.test(key)) ?? false;
}

export class Repository {
  readonly #settings: GitSettings;

  constructor(private readonly folder: string) {
    this.#settings = listSettings(folder) ?? [];
  }

  /** The hooks and further settings that the settings name. */
  get namedCode(): string[] {
    return this.#settings.flatMap(([key, value]) => {
      if (key === "core.hookspath") return [this.#pathOf(value)];
      return /^include(if\..+)?\.path$/.test(key) ? [this.#pathOf(value, ".git")] : [];
    });
  }

  /** The patterns that the user ignores in every repository. */
  get ignored(): string {
    const usual = `${process.env.XDG_CONFIG_HOME || "~/.config"}/git/ignore`;
    const file = this.#pathOf(this.#get("core.excludesfile") ?? usual);
    // A downloaded repository's settings could name any file, and a command can read the result.
    return /(ignore|exclude)[^\\/]*$/i.test(file) && existsSync(file) ? readFileSync(file, "utf8") : "";
  }

  /** For a linked worktree, the main repository's .git, provided that it knows this folder as one of its own. */
  get sharedFolder(): string | undefined {
    const link = join(this.folder, ".git");
    if (!statSync(link, { throwIfNoEntry: false })?.isFile()) return undefined;
    const own = resolve(this.folder, readFileSync(link, "utf8").replace("gitdir:", "").trim());
    const back = join(own, "gitdir");
    const isKnown = existsSync(back) && resolve(own, readFileSync(back, "utf8").trim()) === link;
    return isKnown && basename(dirname(own)) === "worktrees" ? realpathSync(join(own, "../..")) : undefined;
  }

  /**
   * Git's records of the worktrees that lie elsewhere. In the sandbox those seem to be gone, so `git worktree prune` and
   * `git gc` would delete their records, with whatever is staged there.
   */
  get otherWorktrees(): string[] {
    const records = join(this.sharedFolder ?? join(this.folder, ".git"), "worktrees");
    return entriesOf(records)
      .map(({ name }) => join(records, name))
      .filter((record) => {
        const link = join(record, "gitdir");
        if (!statSync(link, { throwIfNoEntry: false })?.isFile()) return false;
        return !isInside(this.folder, resolve(record, readFileSync(link, "utf8").trim()));
      });
  }

  /**
   * Git reads a file again unless the index has a later time than the file, which is not so after a clone. In the sandbox
   * a key file cannot be read, and would pass for changed. So if one is tracked, git checks it here first, as
   * `git status` would.
   */
  refreshIndex(keyFiles: string[]): void {
    if (keyFiles.length === 0 || !existsSync(join(this.folder, ".git"))) return;
    // No program that the repository names may run here.
    const filters = this.#filters.map(([key]): [string, string] => [key, ""]);
    const variables = {
      ...asVariables([...filters, ["core.fsmonitor", ""], ["core.hooksPath", devNull]]),
      GIT_ALLOW_PROTOCOL: "",
    };
    if (!runGit(this.folder, ["--literal-pathspecs", "ls-files", "--", ...keyFiles], variables)) return;
    runGit(this.folder, ["update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh"], variables);
  }

  get #filters(): GitSettings {
    return this.#settings.filter(([key]) => key.startsWith("filter."));
  }

  /** Variables under which a commit has the user's name, and leaves out what `ignoreFile` lists. */
  environment(ignoreFile: string): Record<string, string> {
    return asVariables([
      ...this.#settings.filter(([key]) => /^(user\.(name|email)|core\.autocrlf)$/.test(key)),
      // Without the user's filters, a commit would hold what Git LFS or the like keeps out.
      ...this.#filters,
      ["core.excludesFile", ignoreFile],
      // What stands in for a key file has only its size and time.
      ["core.checkStat", "minimal"],
      ["core.trustctime", "false"],
    ]);
  }

  #get(wanted: string): string | undefined {
    return this.#settings.findLast(([key]) => key === wanted)?.[1];
  }

  #pathOf(value: string, base = "."): string {
    return resolve(this.folder, base, value.replace(/^~(?=\/)/, homedir));
  }
}
