import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { skillKey } from "../../catalog/names.js";
import { MAX_SKILL_BYTES, parseSkill } from "../../catalog/parse/parse-skill.js";
import type { SkillManifest } from "../../catalog/skill.js";
import { messageOf, SkillgateError, UsageError } from "../../util/errors.js";
import {
  checkPortable,
  type Entry,
  filesToInstall,
  folderTree,
  LIMITS,
  MEBIBYTE,
  type SkillFile,
  sizeOf,
  type Tree,
  withContent,
} from "./files.js";
import { GitSource } from "./git.js";
import type { Source } from "./source.js";

/** A skill in a source. */
export interface SourceSkill {
  name: string;
  /** Its folder in the source, or "" for the top. */
  path: string;
  manifest?: SkillManifest;
  /** Why the skill cannot be installed. */
  fault?: string;
  /** The skill's files, with paths relative to its folder. */
  entries: Entry[];
}

export interface FetchOptions {
  ref?: string;
  /** How many commits to fetch. */
  depth?: number;
  home: string;
  staging: string;
}

/** A git repository at one commit, or a local folder, and the skills in it. */
export class FetchedSource {
  /** The shallowest skills come first, and win if two have the same name. */
  readonly skills: SourceSkill[];

  private constructor(
    readonly origin: { source: string; ref?: string; commit?: string },
    private readonly tree: Tree,
    private readonly git?: GitSource,
    /** The folder that the source's address pointed at. */
    readonly folder = "",
  ) {
    this.skills = findSkills(tree, origin.source.replace(/(\/?\.git)?\/?$/, "").replace(/.*[/\\:]/, ""));
  }

  static async open(source: Source, { ref, depth = 1, home, staging }: FetchOptions): Promise<FetchedSource> {
    if (!source.url) {
      if (ref !== undefined) throw new UsageError(`${source.location} is not a git repository, so it has no ${ref}.`);
      return new FetchedSource({ source: source.location }, folderTree(source.location, home));
    }
    const git = new GitSource(source, staging);
    const page = source.refAndFolder ? await git.split(source.refAndFolder) : undefined;
    const followed = ref ?? page?.ref;
    const commit = await git.fetch(followed ?? "HEAD", depth);
    return new FetchedSource({ source: source.location, ref: followed, commit }, git.tree(commit), git, page?.folder);
  }

  /**
   * Finds a skill by its path, or else by its name. A skill whose SKILL.md is unreadable can be found only by its path.
   */
  find(name: string, path?: string): SourceSkill | undefined {
    const there = this.skills.find((skill) => skill.path === path && (skill.name === name || !skill.manifest));
    return there ? { ...there, name } : this.skills.find((skill) => skill.name === name);
  }

  /** Reads the skills' files in one go. A skill whose files are refused gets its `fault`. */
  read(skills: SourceSkill[]): (SourceSkill & { files: SkillFile[] })[] {
    const listed = skills.map((skill) => {
      try {
        checkPortable(skill.name);
        return { ...skill, files: skill.fault ? [] : filesToInstall(skill.entries, this.tree) };
      } catch (error) {
        return { ...skill, files: [], fault: messageOf(error) };
      }
    });
    const contents = readWithinLimit(
      this.tree,
      listed.flatMap(({ files }) => files),
    );
    return listed.map((skill) => ({
      ...skill,
      files: withContent(skill.files, contents.splice(0, skill.files.length)),
    }));
  }

  commitsSince(commit: string | undefined, path: string): string[] {
    return commit && this.git && this.origin.commit ? this.git.log(commit, this.origin.commit, path) : [];
  }

  /** We compare the files ourselves, because `git status` would run the repository's own filters and monitors. */
  hasUncommittedEdits({ path, entries }: SourceSkill, files: SkillFile[]): boolean {
    const { source, ref, commit } = this.origin;
    if (!commit || ref || !existsSync(join(source, ".git"))) return false;
    if (!existsSync(join(source, path))) return true;
    const working = folderTree(join(source, path));
    if (working.entries.length !== entries.filter(({ kind }) => kind !== "other").length) return true;
    const committed = new Map(files.map((file) => [file.path, file.content]));
    const text = (bytes?: Buffer): string | undefined => bytes?.toString("latin1").replaceAll("\r\n", "\n");
    const isEdited = (entry: Entry): boolean =>
      entry.size > LIMITS.skillBytes || text(working.read([entry])[0]) !== text(committed.get(entry.path));
    return working.entries.some((entry) => entry.kind !== "link" && isEdited(entry));
  }
}

function readWithinLimit(tree: Tree, entries: Entry[]): Buffer[] {
  if (sizeOf(entries) > LIMITS.sourceBytes)
    throw new SkillgateError(`The skills are over ${LIMITS.sourceBytes / MEBIBYTE} MiB in all. Choose with --skill.`);
  return tree.read(entries);
}

function findSkills(tree: Tree, sourceName: string): SourceSkill[] {
  const folderOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf("/")));
  const depthOf = ({ path }: Entry): number => path.split("/").length;
  const manifests = tree.entries
    .filter(({ path, kind }) => /(^|\/)skill\.md$/i.test(path) && kind !== "other")
    .sort((a, b) => depthOf(a) - depthOf(b) || (a.path < b.path ? -1 : 1));
  const readable = manifests.filter(({ size, kind }) => size <= MAX_SKILL_BYTES && kind !== "link");
  const contents = new Map(readWithinLimit(tree, readable).map((content, at) => [readable[at], content]));
  const skills = new Map<string, SourceSkill>();
  for (const entry of manifests) {
    const path = folderOf(entry.path);
    if (skills.has(path)) continue;
    const folderName = posix.basename(path) || sourceName;
    const content = contents.get(entry);
    const { manifest, problems = [] } = content ? parseSkill(content, folderName) : {};
    const fault = manifest ? undefined : `SKILL.md: ${problems[0]?.message ?? "It is a link, or over 1 MiB."}`;
    skills.set(path, { name: skillKey(manifest?.name ?? folderName), path, manifest, fault, entries: [] });
  }
  for (const entry of tree.entries) {
    let folder = entry.path;
    do {
      folder = folderOf(folder);
      skills.get(folder)?.entries.push({ ...entry, path: entry.path.slice(folder ? folder.length + 1 : 0) });
    } while (folder);
  }
  return [...skills.values()];
}
