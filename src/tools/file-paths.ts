import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, join, posix, relative, sep } from "node:path";
import { reachableSkills } from "../catalog/conventions/siblings.js";
import {
  locate,
  pathForModel,
  replacePaths,
  type SkillFile,
  type WrittenPath,
} from "../catalog/conventions/written-paths.js";
import { skillKey } from "../catalog/names.js";
import type { Skill } from "../catalog/skill.js";
import { CatalogView } from "../catalog/view.js";
import { SkillgateError } from "../util/errors.js";
import { isPlaceFree } from "../workspace/sandbox/skill-folders.js";
import type { CallScope } from "./tool.js";

const NAMED_FILES = 20;

export function modelPath(skill: Skill, file: string): string {
  return pathForModel({ skill, file });
}

/** Without a catalog, only the given skills can be reached. */
type ReadScope = Pick<CallScope, "skills" | "workspace"> & Partial<Pick<CallScope, "catalog" | "parentSkills">>;

/** The skills whose files a call may use: the loaded ones, a parent agent's, and those that they refer to. */
export function skillsInReach({ skills, parentSkills = [], catalog = new CatalogView(skills) }: ReadScope): Skill[] {
  return reachableSkills([...skills, ...parentSkills], catalog);
}

/** The file that the model means by a path which it copied from a skill. The newest loaded skill is tried first. */
export function locateInSkills(path: WrittenPath, scope: ReadScope): SkillFile | undefined {
  const { skills, catalog = new CatalogView(skills) } = scope;
  const reachable = skillsInReach(scope);
  for (const from of [...skills.toReversed(), ...reachable.slice(skills.length)]) {
    const found = locate(path, from, catalog);
    // A skill that only the user may load stays out of sight, unless a loaded one refers to it.
    if (found && (!found.skill.userOnly || reachable.some(({ name }) => name === found.skill.name))) return found;
  }
  return undefined;
}

/** Restates a path or a glob that starts as skills write one, such as `{baseDir}/` or `../other/`, and gives its skill. */
export function restatePath(path: string, scope: ReadScope): { path: string; skill?: Skill } {
  let skill: Skill | undefined;
  const restated = replacePaths(path, (written, offset) => {
    const isInWorkspace = written.root === "catalog" && existsSync(join(scope.workspace.folder, written.text));
    const found = offset === 0 && !isInWorkspace ? locateInSkills(written, scope) : undefined;
    skill ??= found?.skill;
    return found && pathForModel(found);
  });
  return { path: restated, skill };
}

export function cleanPath(path: string): string {
  return posix.normalize(path.replaceAll("\\", "/"));
}

/** The workspace path for a file that the model wants to write. A user's folder may have a skills/ of its own. */
export function writablePath(path: string, { skills, workspace }: Pick<CallScope, "skills" | "workspace">): string {
  const clean = cleanPath(path);
  const [isInSkills, name = ""] = /^skills(?:\/([^/]*)|$)/i.exec(clean) ?? [];
  const isLoaded = (): boolean =>
    skills.some((skill) => skillKey(skill.name) === skillKey(name)) &&
    isPlaceFree(join(workspace.folder, "skills", name));
  if (isInSkills && (!workspace.isUsersFolder || isLoaded())) {
    throw new SkillgateError(`skills/${workspace.isUsersFolder ? name : ""} is read-only. Write elsewhere.`);
  }
  return clean;
}

/** The real path of a file that the model may read: under `skills/` a loaded skill's or its sibling's, else the workspace's. */
export function readablePath(path: string, scope: ReadScope): string {
  const { skills, workspace } = scope;
  const restated = restatePath(path, scope);
  const clean = cleanPath(restated.path);
  const [, name, rest = clean] = /^skills\/([^/]+)\/(.+)$/.exec(clean) ?? [];
  const inWorkspace =
    (name === undefined || workspace.isUsersFolder) && workspace.hasFiles() ? workspace.resolve(clean) : undefined;
  // A key file may be a link to a file with a harmless name.
  if (inWorkspace && (workspace.isSecret(inWorkspace) || workspace.isSecret(clean))) {
    throw new SkillgateError(`${path} is for the user's keys, so it stays unread.`);
  }
  if (inWorkspace && existsSync(inWorkspace) && statSync(inWorkspace).isFile()) return inWorkspace;

  // Instructions name their files relative to the skill, so a bare path is tried there too.
  const fits = (each: Skill): boolean =>
    (!name || skillKey(each.name) === skillKey(name)) && [...each.files, "SKILL.md"].includes(rest);
  const skill = [...skills, restated.skill ?? []].flat().findLast(fits) ?? skillsInReach(scope).find(fits);
  if (!skill) {
    const files = [
      ...workspace.snapshot().keys(),
      ...skills.flatMap((own) => own.files.map((file) => modelPath(own, file))),
    ];
    const listed = files.length ? ` There are: ${files.slice(0, NAMED_FILES).join(", ")}` : "";
    throw new SkillgateError(`${path} is not a file of the workspace or of a loaded skill.${listed}`);
  }
  const file = realpathSync(rest === "SKILL.md" ? skill.path : join(skill.folder, rest));
  // A link may lead only to another file that the model may read.
  const target = relative(realpathSync(skill.folder), file).replaceAll(sep, "/");
  if (target !== basename(skill.path) && !skill.files.includes(target))
    throw new SkillgateError(`${path} leads out of its skill's readable files.`);
  return file;
}
