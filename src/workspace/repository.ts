// What git needs in order to work on a user's folder inside the sandbox, where the user's own settings are out of sight.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import which from "which";

type GitSettings = [key: string, value: string][];

/** What `git init` and `git clone` write. None of these names a program. */
const PLAIN_KEY =
  /^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf)|extensions\.(objectformat|refstorage)|user\.(name|email)|remote\..+\.(url|fetch|tagopt)|branch\..+\.(remote|merge))$/;

/** Listing settings runs nothing that they name. Without git there are none. */
function listSettings(folder: string, ...options: string[]): GitSettings | undefined {
  const git = which.sync("git", { nothrow: true });
  if (!git) return undefined;
  const args = ["-C", folder, "config", "--list", "-z", ...options];
  const { status, stdout } = spawnSync(git, args, { encoding: "utf8", timeout: 5000 });
  if (status !== 0) return undefined;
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
    const file = this.#pathOf(this.#get("core.excludesfile") ?? "~/.config/git/ignore");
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

  /** Variables under which a commit has the user's name, and leaves out what `ignoreFile` lists. */
  environment(ignoreFile: string): Record<string, string> {
    const settings = [
      ...["user.name", "user.email", "core.autocrlf"].map((key) => [key, this.#get(key)]),
      ["core.excludesFile", ignoreFile],
      // What stands in for a key file has only its size and time.
      ["core.checkStat", "minimal"],
      ["core.trustctime", "false"],
    ].filter(([, value]) => value !== undefined);
    return Object.fromEntries([
      ["GIT_CONFIG_COUNT", String(settings.length)],
      ...settings.flatMap(([key, value], index) => [
        [`GIT_CONFIG_KEY_${index}`, key],
        [`GIT_CONFIG_VALUE_${index}`, value],
      ]),
    ]);
  }

  #get(wanted: string): string | undefined {
    return this.#settings.findLast(([key]) => key === wanted)?.[1];
  }

  #pathOf(value: string, base = "."): string {
    return resolve(this.folder, base, value.replace(/^~(?=\/)/, homedir));
  }
}
