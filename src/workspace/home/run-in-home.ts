import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { dirname } from "node:path";
import { SkillgateError } from "../../util/errors.js";
import type { Command, CommandResult, Mount, PackageFolder } from "../sandbox/command.js";
import { linkToolchains } from "../sandbox/environment.js";
import { runCommand, sandboxStatus } from "../sandbox/sandbox.js";
import type { Servers } from "../sandbox/servers.js";
import { deleteNewFiles, megabytesIn, untilLargerThan } from "./disk-cap.js";
import type { Home } from "./home.js";
import { NODE_START_UP } from "./node-start-up.js";
import { homeVariables, PYTHON_START_UP } from "./variables.js";

export interface CommandHomes {
  /** It becomes $HOME. Without one, the command has a temporary home. */
  own: Home | undefined;
  /** Their programs and packages can be used, and their files read. */
  others: Home[];
  packageFolders?: PackageFolder[];
  /** The most that `own` may hold. */
  megabytes: number;
}

/** Runs a command with lasting homes. One that outgrows its home is stopped, and what it wrote there is deleted. */
export async function runInHome(
  command: Command,
  { own, others, packageFolders, megabytes }: CommandHomes,
  servers?: Servers,
): Promise<CommandResult> {
  if (!own) return runCommand(command, servers);
  const folder = dirname(own.create());
  const prepared = await withHomes({ ...command, packageFolders }, own, others);
  const used = await megabytesIn(folder);
  // A home that is over a cap that has since been lowered can still be used, as long as it does not grow.
  const cap = Math.max(megabytes, used);
  const stamp = own.keep(`started-${randomUUID()}`, "");
  const [ended, full] = [new AbortController(), new AbortController()];
  // If the watch fails, as when the home is cleared meanwhile, the measurement below still holds the cap.
  untilLargerThan(folder, used, cap, ended.signal).then(
    () => full.abort(),
    () => undefined,
  );
  const running = runCommand({ ...prepared, signal: AbortSignal.any([command.signal, full.signal]) }, servers);
  await Promise.allSettled([running]);
  ended.abort();
  try {
    if (!full.signal.aborted && (await megabytesIn(folder)) <= cap) return await running;
    await deleteNewFiles(folder, stamp, cap);
    const { skill } = own.identity;
    throw new SkillgateError(
      `The command was stopped at the limit of ${megabytes} MB for the home folder of ${skill} ` +
        "(sandbox.homeMegabytes), and the packages and large files that it wrote there were deleted. " +
        `Make room in ~, or the user can empty it: skillgate home clear ${skill}`,
    );
  } finally {
    rmSync(stamp, { force: true });
  }
}

async function withHomes(command: Command, own: Home, otherHomes: Home[]): Promise<Command> {
  const folder = own.create();
  linkToolchains(folder);
  const others = otherHomes.flatMap((home) => home.find() ?? []);
  const pythonFolder = dirname(own.keep("python/sitecustomize.py", PYTHON_START_UP));
  const nodeStartUp = own.keep("node/start-up.cjs", NODE_START_UP);
  const isConfined = (await sandboxStatus()).ok;
  const readOnly = [...others, pythonFolder, dirname(nodeStartUp)].map((path): Mount => ({ path, access: "read" }));
  return {
    ...command,
    mounts: [...(command.mounts ?? []), { path: folder, access: "write" }, ...readOnly],
    defaultEnv: homeVariables({ own: folder, others, pythonFolder, nodeStartUp, isConfined }, command.text),
  };
}
