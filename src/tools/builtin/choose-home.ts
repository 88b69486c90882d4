import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Skill } from "../../catalog/skill.js";
import { wantsShell } from "../../catalog/wants-shell.js";
import type { Config } from "../../config/config.js";
import type { CommandHomes } from "../../workspace/home/run-in-home.js";
import { packageFoldersOf } from "../../workspace/home/skill-packages.js";
import { PROGRAM_FOLDERS } from "../../workspace/home/variables.js";
import { skillNamedIn } from "../pipeline/call-event.js";
import type { CallScope } from "../tool.js";

/**
 * The loaded skills' homes. $HOME is that of the skill that the command is for, which is the first of these:
 * the skill whose folder it names, the one whose home has a program or a `~/` path that it names, the latest one that
 * asks for a shell, and the latest one. In a sub-agent, its parent's skills count as loaded before its own.
 */
export function homesFor(text: string, scope: CallScope, { settings }: Config): CommandHomes {
  const { homeOf } = scope;
  const skills = [...new Set([...scope.parentSkills, ...scope.skills])];
  const programs = [...text.matchAll(/(?:^|[;&|(\n])\s*(\w[\w.-]*)/g)].flatMap(([, name]) =>
    PROGRAM_FOLDERS.map((folder) => `${folder}/${name}`),
  );
  const paths = [...text.matchAll(/(?:~|\$HOME|\$\{HOME\})"?\/([^\s"';&|)]+)/g)].map(([, path = ""]) => path);
  const holdsWhatIsNamed = (skill: Skill): boolean => {
    const folder = homeOf(skill).find();
    return [...programs, ...paths].some((path) => folder && !path.includes("..") && existsSync(join(folder, path)));
  };
  const chosen =
    skillNamedIn(text, skills) ?? skills.findLast(holdsWhatIsNamed) ?? skills.findLast(wantsShell) ?? skills.at(-1);
  return {
    own: chosen && homeOf(chosen),
    others: skills.filter((skill) => skill !== chosen).map(homeOf),
    // Only the skill whose home is $HOME can be installed for.
    packageFolders: skills.flatMap((skill) => packageFoldersOf(skill, homeOf(skill), skill === chosen ? text : "")),
    megabytes: settings.sandbox.homeMegabytes,
  };
}
