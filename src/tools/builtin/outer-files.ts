// Commands can write to two places beside the workspace: `~` and `/tmp`. The file tools reach the same files there.
import { posix } from "node:path";
import type { Config } from "../../config/config.js";
import { SkillgateError } from "../../util/errors.js";
import { isInside } from "../../util/paths.js";
import type { Home } from "../../workspace/home/home.js";
import { sandboxStatus } from "../../workspace/sandbox/sandbox.js";
import { SharedFile } from "../../workspace/shared-file.js";
import { cleanPath, writablePath } from "../file-paths.js";
import type { CallScope } from "../tool.js";
import type { FileStore } from "../write-back.js";
import { homesFor } from "./choose-home.js";
import { readBytes } from "./open-file.js";

const IN_HOME = /^(?:~|\$HOME|\$\{HOME\})\/(.*)$/s;
const IS_LINK = "is a link or lies behind one, or is not in a folder. Use a command";
const PROBLEMS: Record<string, string> = {
  ENOENT: "does not exist",
  EISDIR: "is not a regular file",
  EACCES: "is closed by its permissions",
  ELOOP: IS_LINK,
  ENOTDIR: IS_LINK,
};

/** The file that a command would find at this path, if that is in a loaded skill's home or in the thread's /tmp. */
export function outerFile(path: string, scope: CallScope, config: Config): FileStore | undefined {
  const [, belowHome] = IN_HOME.exec(path) ?? [];
  if (belowHome !== undefined) {
    const { own } = homesFor(path, scope, config);
    if (!own) throw new SkillgateError(`${path} is in a skill's home, and no skill is loaded.`);
    return inHome(path, own, belowHome, config);
  }
  const clean = cleanPath(path);
  if (!posix.isAbsolute(clean)) return undefined;
  for (const home of scope.skills.map(scope.homeOf)) {
    const folder = home.find();
    if (folder && isInside(folder, clean)) return inHome(path, home, posix.relative(folder, clean), config);
  }
  const { workspace } = scope;
  const isTaken = [workspace.folder, workspace.ownFolder, config.home].some((folder) => isInside(folder, clean));
  if (process.platform !== "linux" || !clean.startsWith("/tmp/") || isTaken) return undefined;
  return storeOf(path, clean.slice("/tmp/".length), async () => {
    // With no sandbox, commands use the machine's /tmp, which is closed to the file tools.
    if (!(await sandboxStatus()).ok) throw new SkillgateError(`${path} is outside the workspace.`);
    return workspace.createTemporary();
  });
}

/** What a person must have allowed before a file tool writes to this path. */
export function permissionsToWrite({ path }: { path: string }, scope: CallScope, config: Config): string[] {
  return outerFile(path, scope, config) ? [] : scope.workspace.permissionsToWrite(writablePath(path, scope));
}

function inHome(path: string, home: Home, place: string, { settings }: Config): FileStore {
  const cap = settings.sandbox.homeMegabytes;
  return storeOf(path, place, async (addedBytes) => {
    const folder = home.create();
    if (addedBytes > 0 && (await home.megabytes()) + addedBytes / 2 ** 20 > cap) {
      throw new SkillgateError(`With ${path}, the home would pass its limit of ${cap} MB (sandbox.homeMegabytes).`);
    }
    return folder;
  });
}

/** `openRoot` gives the folder that `place` starts from, or refuses. */
function storeOf(path: string, place: string, openRoot: (addedBytes: number) => Promise<string>): FileStore {
  const names = cleanPath(place).split("/").filter(Boolean);
  if (names.includes("..")) throw new SkillgateError(`${path} is outside the workspace.`);
  const explain = (error: NodeJS.ErrnoException): never => {
    const problem = PROBLEMS[error.code ?? ""];
    throw problem ? new SkillgateError(`${path} ${problem}.`) : error;
  };
  const read = async (): Promise<Buffer> =>
    new SharedFile(await openRoot(0), names).read((file) => readBytes(file, path)).catch(explain);
  return {
    read,
    async write(content, expected) {
      if (expected && !expected.equals(await read()))
        throw new SkillgateError(`${path} changed meanwhile, so it was not written. Try again.`);
      await new SharedFile(await openRoot(Buffer.byteLength(content)), names).write(content).catch(explain);
    },
  };
}
