import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, join, posix, relative, sep } from "node:path";
import { skillKey } from "../catalog/names.js";
import type { Skill } from "../catalog/skill.js";
import { SkillgateError } from "../util/errors.js";
import { isPlaceFree } from "../workspace/sandbox/skill-folders.js";
import type { CallScope } from "./tool.js";

const NAMED_FILES = 20;

export function modelPath(skill: Skill, file: string): string {
  return `skills/${skillKey(skill.name)}/${file}`;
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

/** The real path of a file that the model may read: a loaded skill's under `skills/`, else the workspace's. */
export function readablePath(path: string, { skills, workspace }: Pick<CallScope, "skills" | "workspace">): string {
  const clean = cleanPath(path);
  const [, name, rest = clean] = /^skills\/([^/]+)\/(.+)$/.exec(clean) ?? [];
  const inWorkspace =
    (name === undefined || workspace.isUsersFolder) && workspace.hasFiles() ? workspace.resolve(clean) : undefined;
  if (inWorkspace && workspace.isSecret(inWorkspace)) {
    throw new SkillgateError(`${path} is for the user's keys, so it stays unread.`);
  }
  if (inWorkspace && existsSync(inWorkspace) && statSync(inWorkspace).isFile()) return inWorkspace;

  // Instructions name their files relative to the skill, so a bare path is tried there too.
  const skill = skills.findLast(
    (loaded) => (!name || skillKey(loaded.name) === skillKey(name)) && [...loaded.files, "SKILL.md"].includes(rest),
  );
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
