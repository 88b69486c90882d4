import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import type { Release } from "../../catalog/lock-file.js";
import { skillKey } from "../../catalog/names.js";
import { MAX_SKILL_BYTES, parseSkill } from "../../catalog/parse/parse-skill.js";
import { isSampleFolder } from "../../catalog/samples.js";
import type { SkillManifest } from "../../catalog/skill.js";
import { messageOf, UsageError } from "../../util/errors.js";
import { archiveTree } from "./archive.js";
import {
  checkPortable,
  checkSkillFiles,
  type Entry,
  folderTree,
  LIMITS,
  type SkillFile,
  type Tree,
  writtenFile,
} from "./files.js";
import { GitSource } from "./git.js";
import { type Converted, pluginMembers, skillFileOf } from "./plugins/convert.js";
import { type Plugin, PluginManifests } from "./plugins/manifests.js";
import { sharedFiles } from "./plugins/shared-files.js";
import type { Source } from "./source.js";
import { folderOf, SourceFiles } from "./source-files.js";

/** A skill in a source. */
export interface SourceSkill {
  name: string;
  /** Its folder in the source, or "" for the top. For a command or an agent, its file. */
  path: string;
  manifest?: SkillManifest;
  /** Why the skill cannot be installed. */
  fault?: string;
  /** The skill's files, with paths relative to its folder. */
  entries: Entry[];
  /** It lies inside another skill. */
  isNested?: boolean;
  /** It is among another skill's samples or test fixtures. */
  isSample?: boolean;
  plugin?: Plugin;
  /** Its plugin was asked for, and not only this part. */
  isOfWholePlugin?: boolean;
  converted?: Converted;
}

type ReadSkill = SourceSkill & { files: SkillFile[] };

export interface FetchOptions {
  ref?: string;
  /** How many commits to fetch. */
  depth?: number;
  home: string;
  staging: string;
}

/** A git repository at one commit, a local folder or an archive, and the skills in it. */
export class FetchedSource {
  /** The shallowest skills come first, and win if two have the same name. */
  readonly skills: SourceSkill[];
  readonly manifests: PluginManifests;
  readonly members: Map<Plugin, SourceSkill[]>;
  readonly #files: SourceFiles;

  private constructor(
    readonly origin: { source: string; ref?: string; commit?: string },
    tree: Tree,
    private readonly git?: GitSource,
    /** The folder that the source's address pointed at. */
    readonly folder = "",
  ) {
    const sourceName = origin.source.replace(/(\/?\.git|\.zip|\.skill)?\/?$/i, "").replace(/.*[/\\:]/, "");
    this.#files = new SourceFiles(tree);
    const skills = findSkills(this.#files, sourceName);
    this.manifests = new PluginManifests(this.#files, sourceName);
    this.members = pluginMembers(this.manifests.plugins, skills, this.#files);
    this.skills = [...new Set([...skills, ...[...this.members.values()].flat()])];
  }

  static async open(source: Source, { ref, depth = 1, home, staging }: FetchOptions): Promise<FetchedSource> {
    if (!source.url) {
      if (ref !== undefined) throw new UsageError(`${source.location} is not a git repository, so it has no ${ref}.`);
      const tree = source.isArchive ? await archiveTree(source.location, staging) : folderTree(source.location, home);
      return new FetchedSource({ source: source.location }, tree);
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
  find(name: string, installed?: Pick<Release, "path" | "plugin">): SourceSkill | undefined {
    const { path, plugin } = installed ?? {};
    const there = this.skills.find(
      (skill) => skill.path === path && (skill.name === name || !skill.manifest || skill.converted),
    );
    const isNamed = (skill: SourceSkill): boolean =>
      skill.converted?.kind === plugin?.kind &&
      (!skill.converted || skill.plugin?.name === plugin?.name) &&
      [skill.name, skill.converted?.shortName].includes(name);
    const found = there ?? this.skills.find((skill) => !skill.isSample && isNamed(skill));
    return found && { ...found, name };
  }

  /** Reads the files that the skills' folders will hold. A skill whose files are refused gets its `fault`. */
  read(skills: SourceSkill[]): ReadSkill[] {
    const own = this.#readEach(
      skills.map((skill) => ({ ...skill, files: [] })),
      ({ name, path, converted }) => {
        checkPortable(name);
        return converted ? [writtenFile("SKILL.md", skillFileOf(name, converted))] : this.#files.copyOf(path);
      },
    );
    return this.#readEach(own, ({ plugin, path, files }) => {
      const shared = plugin ? sharedFiles(plugin, path, files, this.#files) : [];
      return [...files, ...shared.filter((other) => !files.some((file) => file.path === other.path))];
    });
  }

  #readEach(skills: ReadSkill[], filesOf: (skill: ReadSkill) => Entry[]): ReadSkill[] {
    const listed = skills.map((skill) => {
      try {
        const files = skill.fault ? [] : filesOf(skill);
        checkSkillFiles(files);
        return { ...skill, files };
      } catch (error) {
        return { ...skill, files: [], fault: messageOf(error) };
      }
    });
    const all = this.#files.read(listed.flatMap(({ files }) => files));
    return listed.map((skill) => ({ ...skill, files: all.splice(0, skill.files.length) }));
  }

  commitsSince(commit: string | undefined, path: string): string[] {
    return commit && this.git && this.origin.commit ? this.git.log(commit, this.origin.commit, path) : [];
  }

  /** We compare the files ourselves, because `git status` would run the repository's own filters and monitors. */
  hasUncommittedEdits({ path, entries, converted }: SourceSkill, files: SkillFile[]): boolean {
    const { source, ref, commit } = this.origin;
    if (!commit || ref || converted || !existsSync(join(source, ".git"))) return false;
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

function findSkills(files: SourceFiles, sourceName: string): SourceSkill[] {
  const depthOf = ({ path }: Entry): number => path.split("/").length;
  const manifests = files
    .under("")
    .filter(({ path, kind }) => /(^|\/)skill\.md$/i.test(path) && kind !== "other")
    // A real file comes before a link to it, whose folder may lack the skill's other files.
    .sort(
      (a, b) => +(a.kind === "link") - +(b.kind === "link") || depthOf(a) - depthOf(b) || (a.path < b.path ? -1 : 1),
    );
  const readable = manifests.flatMap(({ path }) => {
    const file = files.file(path);
    return file && file.size <= MAX_SKILL_BYTES ? [{ ...file, path }] : [];
  });
  const contents = new Map(files.read(readable).map(({ path, content }) => [path, content]));
  const folders = new Set(manifests.map(({ path }) => folderOf(path)));
  const skills = new Map<string, SourceSkill>();
  for (const entry of manifests) {
    const path = folderOf(entry.path);
    if (skills.has(path)) continue;
    const folderName = posix.basename(path) || sourceName;
    const content = contents.get(entry.path);
    const { manifest, problems = [] } = content ? parseSkill(content, folderName) : {};
    const cause = problems[0]?.message ?? "It leads out of the source, or is over 1 MiB.";
    const names = path.split("/").filter(Boolean);
    const pathsFromOwners = names.flatMap((_, depth) =>
      folders.has(names.slice(0, depth).join("/")) ? [names.slice(depth).join("/")] : [],
    );
    skills.set(path, {
      name: skillKey(manifest?.name ?? folderName),
      path,
      manifest,
      fault: manifest ? undefined : `SKILL.md: ${cause}`,
      entries: files.under(path).map((file) => ({ ...file, path: file.path.slice(path ? path.length + 1 : 0) })),
      isNested: pathsFromOwners.length > 0,
      isSample: pathsFromOwners.some(isSampleFolder),
    });
  }
  return [...skills.values()];
}
