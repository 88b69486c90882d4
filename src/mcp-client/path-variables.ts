import { homedir } from "node:os";
import { basename, sep } from "node:path";
import type { ServerConfig } from "../config/settings.js";
import { pluginRootOf } from "../util/plugin-root.js";

/** In a server's entry, this variable is a folder that holds the workspace. */
export const WORKSPACE_VARIABLE = "SKILLGATE_WORKSPACE";

const pathVariable = /\$\{(\w+|\/)(?::-[^}]*)?\}|\{baseDir\}/g;

/** Fills in the variables that VS Code, Cursor, Claude, Codex, OpenClaw and Gemini give for paths, and a leading `~`. */
export function withPaths(server: ServerConfig, folder: string): ServerConfig {
  const paths = new Map([
    ["workspaceFolder", folder],
    ["workspaceRoot", folder],
    ["workspaceFolderBasename", basename(folder)],
    ["extensionPath", folder],
    ["CLAUDE_PLUGIN_ROOT", pluginRootOf(folder)],
    ["CODEX_PLUGIN_ROOT", pluginRootOf(folder)],
    ["CURSOR_PLUGIN_ROOT", pluginRootOf(folder)],
    ["CLAUDE_SKILL_DIR", folder],
    ["HERMES_SKILL_DIR", folder],
    ["baseDir", folder],
    ["userHome", homedir()],
    ["pathSeparator", sep],
    ["/", sep],
  ]);
  const fill = (text: string): string =>
    text.replace(/^~(?=\/)/, homedir).replace(pathVariable, (written, name = "baseDir") => paths.get(name) ?? written);
  const { command, args, env, cwd } = server;
  return {
    ...server,
    command: command && fill(command),
    args: args.map(fill),
    env: Object.fromEntries(Object.entries(env).map(([name, value]) => [name, fill(value)])),
    cwd: cwd && fill(cwd),
  };
}
