import { type CommandHomes, runInHome } from "../../workspace/home/run-in-home.js";
import type { Command, CommandResult } from "../../workspace/sandbox/command.js";
import type { Servers } from "../../workspace/sandbox/servers.js";
import type { CallScope } from "../tool.js";

/** Runs a command. In a user's folder, its keys are closed, and nothing that runs outside the sandbox can be changed. */
export async function runInWorkspace(
  { workspace, emit }: Pick<CallScope, "workspace" | "emit">,
  command: Command,
  homes: CommandHomes,
  servers: Servers,
): Promise<CommandResult> {
  const guard = workspace.guardCommand(command.skills);
  if (!guard) return runInHome(command, homes, servers);
  let notice = "";
  const result = await runInHome(
    {
      ...command,
      isUsersFolder: true,
      mounts: [...guard.mounts, ...(command.mounts ?? [])],
      env: { ...guard.env, ...command.env },
    },
    homes,
    servers,
  ).finally(() => {
    const renamed = guard.setAsideNewCode().join(", ");
    if (!renamed) return;
    notice = `The command made files that would run outside the sandbox. They were renamed, and only the user may put them back: ${renamed}`;
    emit({ type: "notice", message: notice });
  });
  return notice ? { ...result, output: `[${notice}]\n${result.output}` } : result;
}
