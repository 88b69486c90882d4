import { existsSync } from "node:fs";
import { join } from "node:path";

/** `add` copies the files that a skill needs of its plugin into this folder of the skill. */
export const PLUGIN_FOLDER = "_plugin";

/** The plugin's MCP servers, relative to the skill's folder. */
export const PLUGIN_SERVERS = `${PLUGIN_FOLDER}/.mcp.json`;

/** What `${CLAUDE_PLUGIN_ROOT}` means for the skill in this folder. It is always inside that folder. */
export function pluginRootOf(skillFolder: string): string {
  const copy = join(skillFolder, PLUGIN_FOLDER);
  return existsSync(copy) ? copy : skillFolder;
}
