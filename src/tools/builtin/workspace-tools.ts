import { wantsWorkspace } from "../../catalog/wants-shell.js";
import type { Situation } from "../tool.js";

/** The rule for the tools that write, edit, search and run commands. A skill may also ask for one by its name. */
export function bindsWorkspaceTool(name: string): (situation: Situation) => boolean {
  return ({ loadedSkills, workspace }) =>
    workspace.isUsersFolder || loadedSkills.some((skill) => wantsWorkspace(skill) || skill.includeTools.includes(name));
}
