import { wantsWorkspace } from "../../catalog/wants-shell.js";
import type { Situation } from "../tool.js";

/**
 * The rule for the tools that write, edit, search and run commands. A skill may also ask for one by its name. A
 * sub-agent has those of its parent, because its task often comes with no skill and still asks for files.
 */
export function bindsWorkspaceTool(name: string): (situation: Situation) => boolean {
  return ({ loadedSkills, workspace, parentTools }) =>
    workspace.isUsersFolder ||
    parentTools.includes(name) ||
    loadedSkills.some((skill) => wantsWorkspace(skill) || skill.includeTools.includes(name));
}
