// catalog/conventions/ keeps the meaning of skills that were written for other agents. This file reads the many ways
// in which authors write a path to a skill's file, and finds that file.

import { basename, posix, resolve } from "node:path";
import { PLUGIN_FOLDER } from "../../util/plugin-root.js";
import { skillKey } from "../names.js";
import type { Skill } from "../skill.js";
import type { CatalogView } from "../view.js";

/**
 * What a written path starts from. Agents define `skill` and `plugin`. `guess` is an author's own name for the skill's
 * folder, `catalog` is where another agent keeps its skills, and `parent` is a plain `../`.
 */
type Root = "skill" | "plugin" | "guess" | "catalog" | "parent";

export interface WrittenPath {
  text: string;
  root: Root;
  /** What follows the root. It is empty or starts with a slash. */
  rest: string;
}

/** A file or a folder of a skill. An empty `file` is the skill's own folder. */
export interface SkillFile {
  skill: Skill;
  file: string;
}

/** The source of a pattern for `$NAME`, `${NAME}` and `${NAME:-default}`. */
export function variablePattern(names: string): string {
  return String.raw`\$(?:\{(?:${names})(?::-[^{}\n]{0,200})?\}|(?:${names})\b)`;
}

const agentFolders = "claude|codex|agents|github|copilot|cursor|gemini|continue|windsurf|opencode|openclaw|clawdbot";
const roots: Record<Root, string[]> = {
  skill: [String.raw`(?<![$\{])\{baseDir\}|\{\{baseDir\}\}`, variablePattern("(?:CLAUDE|HERMES)_SKILL_DIR")],
  plugin: [
    variablePattern("(?:CLAUDE_|CODEX_|CURSOR_)PLUGIN_ROOT"),
    `${variablePattern("[A-Z_]{0,40}PLUGIN_ROOT")}(?=/skills/)`,
  ],
  guess: [
    variablePattern("[A-Z_]{0,40}(?:SKILL_(?:DIR|ROOT|PATH)|PLUGIN_ROOT)"),
    // After a slash, it is a part of some longer path or address.
    String.raw`(?<!/)[<\{][\w\-]{0,20}(?:skill|SKILL)[\w\-]{0,30}[>\}]`,
  ],
  catalog: [
    String.raw`(?<![\w/.])(?:~/|\./|${variablePattern("HOME")}/)?\.(?:${agentFolders})/skills`,
    `${variablePattern("CODEX_HOME")}/skills`,
    "/mnt/skills/(?:public|user|examples)",
  ],
  parent: [String.raw`(?<![\w/.\}])(?:\./)?\.\.(?=/)`],
};
const rootNames = Object.keys(roots) as Root[];

/** The source of a pattern for one name in a path. A full stop at its end belongs to the sentence. */
export const pathSegment = String.raw`(?:[\p{L}\p{N}_.@+\-]{0,200}[\p{L}\p{N}_]|\.\.)`;
const writtenPath = new RegExp(
  `(?:${rootNames.map((root) => `(${roots[root].join("|")})`).join("|")})((?:/${pathSegment})*)`,
  "gu",
);

/** Puts what `replace` gives in place of each written path. If it gives nothing, the path stays. */
export function replacePaths(text: string, replace: (path: WrittenPath, offset: number) => string | undefined): string {
  return text.replace(writtenPath, (match: string, ...groups: unknown[]) => {
    const root = rootNames[groups.findIndex((group) => group !== undefined)] as Root;
    const [rest, offset] = groups.slice(rootNames.length) as [string, number];
    return replace({ text: match, root, rest }, offset) ?? match;
  });
}

export function pathsIn(text: string): WrittenPath[] {
  const paths: WrittenPath[] = [];
  replacePaths(text, (path) => void paths.push(path));
  return paths;
}

/** The path as it leads from the skill's folder, in a plugin that keeps its skills under `skills/`. */
export function relativePath({ root, rest }: WrittenPath): string {
  const start = { skill: ".", guess: ".", catalog: "..", parent: "..", plugin: "../.." }[root];
  return posix.normalize(start + rest);
}

/** The existing file that a path means when `from` writes it. It is never a file of a skill outside `catalog`. */
export function locate(path: WrittenPath, from: Skill, catalog: CatalogView): SkillFile | undefined {
  const relative = relativePath(path);
  const own = (file: string): SkillFile => ({ skill: from, file: file.replace(/^\.$|\/$/, "") });
  const [, dots, rest = ""] = /^((?:\.\.(?:\/|$))+)(.*)$/.exec(relative) ?? [];
  if (!dots) {
    // An author's own variable may as well stand for the plugin.
    return [own(relative), own(posix.join(PLUGIN_FOLDER, relative))].find(exists);
  }
  const inPlugin = posix.join("skills", "this", relative);
  const [name = "", ...file] = rest.replace(/^skills\//, "").split("/");
  const isOwn = [from.name, from.sourceFolder || basename(from.folder)].some(
    (spelling) => skillKey(spelling) === skillKey(name),
  );
  // An installed skill has a folder to itself, so its siblings can be found only by name.
  const named = isOwn ? from : catalog.resolve(name);
  const within = (skill: Skill | undefined, names: string[]): SkillFile | undefined =>
    skill && (catalog.fileAt(resolve(skill.folder, ...names)) ?? { skill, file: names.join("/") });
  const byName = within(named, file);
  // The first name may be a folder that only groups skills, as in `../shared/template/SKILL.md`.
  const [member = "", ...inMember] = file;
  const inGroup = inMember.length > 0 && within(catalog.resolve(member), inMember);
  const isInSkills = inPlugin.startsWith("skills/");
  const candidates = [
    catalog.fileAt(resolve(from.folder, relative)),
    isInSkills && byName,
    path.root !== "catalog" && own(posix.join(PLUGIN_FOLDER, inPlugin)),
    path.root === "plugin" && own(inPlugin),
    // A file in a subfolder needs one `../` more to reach a sibling.
    path.root === "parent" && file.length > 0 && byName,
    isInSkills && inGroup,
  ];
  return candidates.filter((candidate) => typeof candidate === "object").find(exists);
}

/** Where a path that an agent defines would lead, if its file existed. */
export function placeOf(path: WrittenPath, from: Skill): SkillFile | undefined {
  if (path.root !== "skill" && path.root !== "plugin") return undefined;
  const isInCopy = path.root === "plugin" && exists({ skill: from, file: PLUGIN_FOLDER });
  return { skill: from, file: ((isInCopy ? PLUGIN_FOLDER : "") + path.rest).replace(/^\//, "") };
}

export function exists({ skill, file }: SkillFile): boolean {
  return file === "" || file === "SKILL.md" || skill.files.some((own) => own === file || own.startsWith(`${file}/`));
}

/** The one spelling that file tools and commands both understand. */
export function pathForModel({ skill, file }: SkillFile): string {
  return `skills/${skillKey(skill.name)}${file && `/${file}`}`;
}
