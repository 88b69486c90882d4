// A stdio server runs in its skill's folder and serves all of a user's threads, so a relative path means nothing to it.
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { Caller } from "../../config/caller.js";
import type { Config } from "../../config/config.js";
import type { ServerConfig } from "../../config/settings.js";
import { WORKSPACE_VARIABLE } from "../../mcp-client/path-variables.js";
import { SkillgateError } from "../../util/errors.js";
import type { Workspace } from "../../workspace/workspace.js";
import type { ToolArguments } from "../tool.js";

const PATH_NAME = /(path|file|file_?name|dir|directory|folder)s?$|^(source|destination)$/i;
/** Beside one of these, a path lies in something remote, as with GitHub's `get_file_contents`. */
const REMOTE_NAME = /^(repo|repository|owner|bucket|project_?id|host)$/i;

export function namesWorkspace(server: ServerConfig): boolean {
  return JSON.stringify(server).includes(`\${${WORKSPACE_VARIABLE}}`);
}

/** The variable's value: the user's folder, or else the folder of all threads' workspaces. */
export function workspaceFor(
  server: ServerConfig,
  { dir, workspaceHome }: Config,
  caller?: Caller,
): string | undefined {
  if (!namesWorkspace(server)) return undefined;
  if (caller)
    throw new SkillgateError(`${WORKSPACE_VARIABLE} is not for a server's users, since it holds everyone's files.`);
  if (dir) return dir;
  const folder = join(workspaceHome, "workspaces");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return realpathSync(folder);
}

/**
 * Gives the arguments with full paths in place of those that name something in the workspace. A server whose entry
 * names the workspace also gets paths that do not exist yet; any other may have a folder of its own for them.
 */
export function withFullPaths(args: ToolArguments, workspace: Workspace, worksThere: boolean): ToolArguments {
  const isRemote = Object.keys(args).some((name) => REMOTE_NAME.test(name));
  if (isRemote || !(worksThere || workspace.hasFiles())) return args;
  const inFull = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(inFull);
    if (typeof value !== "string" || !value || /^(\w+:\/\/|~)|\n/.test(value)) return value;
    const file = locate(value, workspace);
    if (!file) return value;
    if (workspace.isSecret(file)) throw new SkillgateError(`${value} is for the user's keys, so it stays unread.`);
    return !isAbsolute(value) && (worksThere || (existsSync(file) && file !== workspace.create())) ? file : value;
  };
  return Object.fromEntries(
    Object.entries(args).map(([name, value]) => [name, PATH_NAME.test(name) ? inFull(value) : value]),
  );
}

function locate(path: string, workspace: Workspace): string | undefined {
  try {
    return workspace.resolve(path);
  } catch {
    // The server decides about anything that is not a path in the workspace.
    return undefined;
  }
}
