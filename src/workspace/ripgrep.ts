// Searches with ripgrep, whose regular expressions take linear time, so that no pattern can hang it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { sep } from "node:path";
import { text as readText } from "node:stream/consumers";
import { SkillgateError } from "../util/errors.js";
import { repositoryTop } from "./repository.js";
import type { Workspace } from "./workspace.js";

export const MAX_SEARCHED_MEGABYTES = 16;
const SKIPPED_FOLDERS = [".git", "node_modules", "__pycache__"];

export interface Match {
  /** Counted from 1. */
  line: number;
  /** Where the match begins in its line, in UTF-8 bytes. */
  offset: number;
}

/** A text to search for, both as it stands and as a regular expression. In lower case it matches either case. */
export class Pattern {
  private constructor(
    private readonly text: string,
    private readonly flags: string[],
  ) {}

  static async of(text: string, signal: AbortSignal): Promise<Pattern> {
    if (/[\r\n\0]/.test(text)) throw new SkillgateError("text must be a single line.");
    const literal = `--regexp=${text.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&")}`;
    const both = [literal, `--regexp=${text}`];
    // Code such as "load(" is no regular expression, and is then only searched for as it stands.
    const { problem } = await run([`--regexp=${text}`, "-"], { signal, input: "" });
    return new Pattern(text, ["--smart-case", ...(problem ? [literal] : both)]);
  }

  /** The workspace's files whose bytes match, other than ignored ones. */
  async filesIn(workspace: Workspace, signal: AbortSignal): Promise<string[]> {
    const flags = [...this.flags, "--crlf", "--files-with-matches", `--max-filesize=${MAX_SEARCHED_MEGABYTES}M`];
    // ripgrep knows UTF-16 by its byte order mark, but GBK has none.
    const encodings = /\p{sc=Han}/u.test(this.text) ? ["auto", "gb18030"] : ["auto"];
    const lists = encodings.map((encoding) => walk(workspace, [...flags, `--encoding=${encoding}`], signal));
    return (await Promise.all(lists)).flat();
  }

  /** The first lines of a text that match. */
  async linesIn(input: string, limit: number, signal: AbortSignal): Promise<Match[]> {
    const flags = ["--text", "--encoding=none", "--line-number", "--column", "--max-columns=1", `--max-count=${limit}`];
    const output = await checkedRun([...this.flags, ...flags, "-"], { signal, input });
    return [...output.matchAll(/^(\d+):(?:(\d+):)?/gm)].map(([, line, column = 1]) => ({
      line: Number(line),
      offset: Number(column) - 1,
    }));
  }
}

/** The workspace's files, other than ignored ones. */
export function listFiles(workspace: Workspace, signal: AbortSignal): Promise<string[]> {
  return walk(workspace, ["--files"], signal);
}

/** Gives relative paths with forward slashes. Links are not followed. */
async function walk(workspace: Workspace, flags: string[], signal: AbortSignal): Promise<string[]> {
  if (!workspace.hasFiles()) return [];
  const cwd = workspace.create();
  // Within a repository, git's own rules hold. Elsewhere, the ignore files of the folders above say nothing of this one.
  const ownRules =
    workspace.isUsersFolder && repositoryTop(cwd)
      ? []
      : ["--no-require-git", "--no-ignore-parent", "--no-ignore-global"];
  const skipped = SKIPPED_FOLDERS.map((name) => `--glob=!${name}`);
  const output = await checkedRun([...flags, ...ownRules, ...skipped, "--hidden", "--null", "."], { cwd, signal });
  return output.split("\0").flatMap((path) => (path ? path.slice("./".length).replaceAll(sep, "/") : []));
}

interface RunOptions {
  signal: AbortSignal;
  cwd?: string;
  input?: string;
}

async function checkedRun(args: string[], options: RunOptions): Promise<string> {
  const { output, problem } = await run(args, options);
  if (problem) throw new SkillgateError(`The search failed: ${problem}`);
  return output;
}

/** A file that cannot be read is no problem: it is passed over. */
async function run(args: string[], { cwd, signal, input }: RunOptions): Promise<{ output: string; problem: string }> {
  const { rgPath } = await import("@vscode/ripgrep");
  const child = spawn(rgPath, ["--no-config", "--no-messages", "--no-ignore-messages", ...args], { cwd, signal });
  // ripgrep stops reading when it has enough matches.
  child.stdin.on("error", () => undefined).end(input);
  const [output, problem] = await Promise.all([readText(child.stdout), readText(child.stderr), once(child, "close")]);
  return { output, problem: problem.trim() };
}
