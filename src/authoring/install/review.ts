import { isUtf8 } from "node:buffer";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createTwoFilesPatch } from "diff";
import { describeCode, needsTrust, trustableOf } from "../../catalog/code.js";
import { unsupportedConventions } from "../../catalog/conventions/unsupported.js";
import type { Release } from "../../catalog/lock-file.js";
import type { Skill } from "../../catalog/skill.js";
import { readFolder } from "./files.js";
import type { Library } from "./library.js";

/** What a command did with one skill, or would have done. */
export interface Outcome extends Partial<Release>, Partial<Changes> {
  name: string;
  status:
    | "installed"
    | "updated"
    | "unchanged"
    | "rolling out"
    | "promoted"
    | "rolled back"
    | "removed"
    | "needs trust"
    | "refused";
  reason?: string;
  folder?: string;
  /** The version that this one follows. */
  from?: Release;
  percent?: number;
  commits?: string[];
  /** What trusting the version allows. `newlyRuns` is the part that the earlier version did not have. */
  runs?: string[];
  newlyRuns?: string[];
  trusted?: boolean;
  /** What it was written to rely on, and does not get here. */
  unsupported?: string[];
}

/** What one install command works with: the library, and its ways of talking to the person. */
export interface InstallSession {
  library: Library;
  force: boolean;
  /** Shows a version to the person, before any question about it. */
  show(outcome: Outcome): void;
  grantsTrust(name: string): Promise<boolean>;
  /** Asks which skills and plugins to install. No answer means all of them. */
  choose(skills: string[], plugins: string[]): Promise<string[] | undefined>;
  agrees(question: string): Promise<boolean>;
}

export function loadErrorOf(library: Library, name: string, release: Release): string | undefined {
  const [top] = library.read(name, release);
  if (!top) return "Its folder is missing. Run: skillgate install";
  return top.skill ? top.skill.fault : top.problems[0]?.message;
}

/**
 * Shows a version whose folder has been written, and asks for trust in its code. The outcome is "needs trust" if an
 * untrusted version would replace a trusted one.
 */
export async function review(session: InstallSession, planned: Outcome, release: Release): Promise<Outcome> {
  const { library } = session;
  const { trust } = library.config;
  const { name } = planned;
  const current = library.entries.get(name)?.current;
  const from = current?.hash === release.hash ? undefined : current;
  const folder = library.folder(name, release);
  const [skills, olds] = [library.skillsOf(name, release), from ? library.skillsOf(name, from) : []];
  const isTrusted = (skill: Skill): boolean => library.isTrusted(skill);
  const working = new Map(olds.filter(isTrusted).map((old) => [old.name, old]));
  for (const skill of skills.filter(needsTrust)) {
    const old = working.get(skill.name);
    if (old && trustableOf(old).fingerprint === trustableOf(skill).fingerprint) trust.add(trustableOf(skill));
  }

  const runs = skills.flatMap(describeCode);
  const outcome: Outcome = { ...planned, ...release, folder, from, runs, trusted: skills.every(isTrusted) };
  outcome.unsupported = skills.flatMap(unsupportedConventions);
  if (from) {
    const oldFolder = library.folder(name, from);
    const ranBefore = olds.flatMap(describeCode).map((line) => line.replace(oldFolder, () => folder));
    outcome.newlyRuns = runs.filter((line) => !ranBefore.includes(line));
    const code = [...skills, ...olds].flatMap((skill) => skill.code.files);
    Object.assign(outcome, changesBetween(oldFolder, folder, code));
  }
  session.show(outcome);

  if (outcome.trusted) return outcome;
  if (await session.grantsTrust(name)) {
    for (const skill of skills.filter(needsTrust)) trust.add(trustableOf(skill));
    return { ...outcome, trusted: true };
  }
  if (skills.every((skill) => isTrusted(skill) || !working.has(skill.name))) return outcome;
  const reason =
    "Its code changed and is not trusted, so the old version stays in use. To trust it, repeat with --yes.";
  return { ...outcome, status: "needs trust", reason };
}

/** The reason to refuse a change that would take local edits out of use, unless --force was given. */
export function refusalOverEdits(
  { library, force }: InstallSession,
  name: string,
  releases: Release[],
): string | undefined {
  const edited = releases.find((release) => library.state(name, release) === "edited");
  if (!edited) return undefined;
  const folder = library.folder(name, edited);
  return force ? undefined : `It has local edits, in ${folder}. --force goes on and keeps a copy of them.`;
}

export function warnOfEdits(library: Library, name: string, release: Release): void {
  if (library.state(name, release) === "edited")
    library.warnings.add(`${name} has local edits, which stay in ${library.folder(name, release)}.`);
}

/** Warns of the edits and files that stay with a replaced version, since the new one has only the source's files. */
export function warnOfLeftBehind(library: Library, name: string, release: Release): void {
  warnOfEdits(library, name, release);
  const folder = library.folder(name, release);
  const packages = ["node_modules", ".venv"].filter((each) => existsSync(join(folder, each)));
  const left = [...packages, ...library.changes(name, release).data];
  if (left.length === 0) return;
  const some = `${left.slice(0, 5).join(", ")}${left.length > 5 ? ` and ${left.length - 5} more` : ""}`;
  library.warnings.add(`${name} has files that no other version gets, which stay in ${folder}: ${some}.`);
}

export interface Changes {
  files: { path: string; change: "added" | "changed" | "removed" }[];
  /** A unified diff of SKILL.md and the code. */
  diff: string;
}

const shownInFull = /(^|\/)(skill\.md$|(scripts|bin)\/)/i;

function changesBetween(oldFolder: string, newFolder: string, codeFiles: string[]): Changes {
  const contents = (folder: string): Map<string, Buffer> =>
    new Map((existsSync(folder) ? readFolder(folder) : []).map(({ path, content }) => [path, content]));
  const [before, after] = [contents(oldFolder), contents(newFolder)];
  const changes: Changes = { files: [], diff: "" };
  for (const path of [...new Set([...before.keys(), ...after.keys()])].sort()) {
    const [old, now] = [before.get(path), after.get(path)];
    if (old && now?.equals(old)) continue;
    changes.files.push({ path, change: old && now ? "changed" : old ? "removed" : "added" });
    if (shownInFull.test(path) || codeFiles.some((file) => `/${path}`.endsWith(`/${file}`)))
      changes.diff += patch(path, old, now);
  }
  return changes;
}

function patch(path: string, old: Buffer = Buffer.of(), now: Buffer = Buffer.of()): string {
  if (![old, now].every((bytes) => isUtf8(bytes) && bytes.length < 2 ** 20)) return `${path} is binary or large.\n`;
  const text = createTwoFilesPatch(`a/${path}`, `b/${path}`, `${old}`, `${now}`, undefined, undefined, {
    context: 3,
    maxEditLength: 2000,
  });
  return text?.replace(/^=+\n/, "") ?? `${path} has too many changes to show.\n`;
}
