// skillgate's own tools. To add one, declare it in a file of its own with `builtInTool`, and list it here.

import { askUserTool } from "./ask-user.js";
import type { BuiltInTool } from "./built-in-tool.js";
import { delegateTool } from "./delegate.js";
import { editFileTool } from "./edit-file.js";
import { readFileTool, writeFileTool } from "./file-tools.js";
import { runCommandTool } from "./run-command.js";
import { searchFilesTool } from "./search-files.js";
import { loadSkillTool, searchSkillsTool, unloadSkillTool } from "./skill-tools.js";

export const BUILT_IN_TOOLS: readonly BuiltInTool[] = [
  loadSkillTool,
  searchSkillsTool,
  unloadSkillTool,
  readFileTool,
  writeFileTool,
  editFileTool,
  searchFilesTool,
  runCommandTool,
  askUserTool,
  delegateTool,
];

export function builtInNamed(name: string): BuiltInTool | undefined {
  return BUILT_IN_TOOLS.find((tool) => tool.name === name);
}
