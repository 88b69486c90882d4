import { execFile, execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { messageOf, SkillgateError, UsageError } from "../../util/errors.js";
import { checkFileCount, type Entry, generated, LIMITS, MEBIBYTE, type Tree } from "./files.js";
import { type Source, withoutCredentials } from "./source.js";

const kinds: Record<string, Entry["kind"]> = { 100644: "file", 100664: "file", 100755: "executable", 120000: "link" };
// These are set when a git hook starts us, and they would point git at the hook's repository.
const repositoryVariable = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|NAMESPACE|QUARANTINE_PATH|\w*OBJECT_DIR\w*)$/;
const settings = ["core.hooksPath=no-hooks", "maintenance.auto=false", "gc.auto=0", "fetch.unpackLimit=1"];
// git's HTTP helper outlives a killed git for as long as the server is silent, so it must give up by itself.
const whenStalled = ["http.lowSpeedLimit=1", `http.lowSpeedTime=${LIMITS.silentSeconds}`];

/**
 * Objects are fetched into an empty bare repository and read from there. Nothing is checked out, so no hook, filter,
 * submodule or line-ending rule comes into play.
 */
export class GitSource {
  readonly #folder: string;

  constructor(
    private readonly source: Source,
    staging: string,
  ) {
    this.#folder = mkdtempSync(join(staging, "git-"));
    this.#read(["init", "--quiet", "--bare", "--template="]);
  }

  /** Fetches a branch, tag or commit, and returns the commit's full id. */
  async fetch(ref: string, depth: number): Promise<string> {
    if (!/^[^\s\p{Cc}:*?[\\^~+-][^\s\p{Cc}:*?[\\^~]*$/u.test(ref))
      throw new UsageError(`"${ref}" is not the name of a branch, tag or commit.`);
    const fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
    try {
      await this.#remote([...fetch, `--depth=${depth}`], [ref]);
    } catch (error) {
      // No server gives a commit by its short name, and some give none that is not at a tip.
      if (!/^[\da-f]{7,64}$/.test(ref) || !/remote ref|not our ref|unadvertised/.test(messageOf(error))) throw error;
      await this.#remote([...fetch, "--update-shallow"], ["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"]);
      return this.#commit(ref, ref);
    }
    return this.#commit("FETCH_HEAD", ref);
  }

  /** Splits `feature/x/skills/pdf` into a ref and a folder. Only the remote knows where the ref ends. */
  async split(refAndFolder: string): Promise<{ ref: string; folder: string }> {
    const listed = await this.#remote(["ls-remote", "--heads", "--tags"], []);
    const names = [...listed.matchAll(/\trefs\/\w+\/(.+)/g)].map(([, name]) => name);
    const ref = names.find((name) => `${refAndFolder}/`.startsWith(`${name}/`)) ?? refAndFolder.replace(/\/.*/, "");
    return { ref, folder: refAndFolder.slice(ref.length + 1) };
  }

  tree(commit: string): Tree {
    const listing = this.#read(["ls-tree", "-r", "-z", "--long", commit]).toString();
    const entries = [...listing.matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0/g)]
      .map(([, mode = "", id = "", size, path = ""]) => ({
        path,
        id,
        kind: kinds[mode] ?? "other",
        size: Number(size) || 0,
      }))
      .filter(({ path }) => !generated.test(path));
    checkFileCount(entries.length);
    return { entries, read: (wanted) => this.#blobs(wanted) };
  }

  /** The fetched commits after `from` that touch the folder, newest first. */
  log(from: string, to: string, folder: string): string[] {
    const args = ["rev-list", "--oneline", "--ignore-missing", to, `^${from}`, "--", folder || "."];
    return this.#read(args).toString().split("\n").filter(Boolean);
  }

  #commit(name: string, ref: string): string {
    const commit = this.#read(["rev-list", "-1", "--ignore-missing", `${name}^{commit}`, "--"])
      .toString()
      .trim();
    if (!commit) throw new SkillgateError(`${this.source.location} has no commit ${ref}.`);
    return commit;
  }

  #blobs(entries: Entry[]): Buffer[] {
    const output = this.#read(["cat-file", "--batch", "--buffer"], entries.map(({ id }) => `${id}\n`).join(""));
    let end = -1;
    return entries.map(({ size }) => {
      const start = output.indexOf("\n", end + 1) + 1;
      end = start + size;
      return output.subarray(start, end);
    });
  }

  #read(args: string[], input = ""): Buffer {
    try {
      return execFileSync("git", ["--git-dir=.", ...args], { ...this.#options(), input, stdio: "pipe" });
    } catch (error) {
      throw this.#failure(error);
    }
  }

  async #remote(command: string[], refs: string[]): Promise<string> {
    const configuration = [...settings, ...whenStalled].flatMap((setting) => ["-c", setting]);
    const args = [...configuration, ...command, "--", `${this.source.url}`, ...refs];
    const tooLarge = new AbortController();
    const packs = join(this.#folder, "objects", "pack");
    const watch = setInterval(() => {
      const sizes = readdirSync(packs).map((name) => statSync(join(packs, name), { throwIfNoEntry: false })?.size ?? 0);
      if (Math.max(...sizes) > LIMITS.sourceBytes) tooLarge.abort();
    }, 200);
    try {
      const options = { ...this.#options(), signal: tooLarge.signal };
      return (await promisify(execFile)("git", ["--git-dir=.", ...args], options)).stdout;
    } catch (error) {
      throw this.#failure(error);
    } finally {
      clearInterval(watch);
    }
  }

  #options(): { cwd: string; env: NodeJS.ProcessEnv; timeout: number; maxBuffer: number; windowsHide: true } {
    const env = {
      ...(process.stdin.isTTY ? {} : { GIT_TERMINAL_PROMPT: "0" }),
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !repositoryVariable.test(name))),
      GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file",
      // A local partial clone would otherwise fetch what it lacks, by its own configuration.
      GIT_NO_LAZY_FETCH: "1",
      GIT_LITERAL_PATHSPECS: "1",
      LC_ALL: "C",
    };
    const maxBuffer = LIMITS.sourceBytes + 32 * MEBIBYTE;
    return { cwd: this.#folder, env, timeout: LIMITS.gitSeconds * 1000, maxBuffer, windowsHide: true };
  }

  #failure(error: unknown): SkillgateError {
    const { code, killed, stderr } = error as { code?: string; killed?: boolean; stderr?: Buffer | string };
    let cause = String(stderr || `git failed (${code}).`)
      .trim()
      .replace(/^fatal: /gm, "");
    if (code === "ENOENT") cause = "git is not installed, or not on PATH.";
    else if (code === "ABORT_ERR" || code === "ENOBUFS") cause = `It is over ${LIMITS.sourceBytes / MEBIBYTE} MiB.`;
    else if (killed || code === "ETIMEDOUT") cause = `git took over ${LIMITS.gitSeconds} seconds.`;
    else if (cause.includes("terminal prompts disabled"))
      cause = "It is private, or does not exist. For a private one, give git a credential helper or an SSH key.";
    else if (cause.includes("remote ref HEAD"))
      cause = "Its default branch has no commit. Commit first, or give --ref.";
    return new SkillgateError(`Could not fetch ${this.source.location}: ${withoutCredentials(cause, this.source)}`);
  }
}
