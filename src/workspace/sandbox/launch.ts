import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { atExit } from "../../util/at-exit.js";
import { bubblewrapArguments } from "./bubblewrap.js";
import type { Command, CommandResult } from "./command.js";
import { cleanEnvironment, makeHome, searchPath } from "./environment.js";
import { hostView } from "./host-view.js";
import { seatbeltArguments } from "./seatbelt.js";
import { shellLine } from "./shell-line.js";
import { placeSkills } from "./skill-folders.js";
import { supervise } from "./supervise.js";

export interface Confinement {
  name: "bubblewrap" | "Seatbelt";
  program: string;
}

export async function launch(command: Command, confinement: Confinement | undefined): Promise<CommandResult> {
  const hasMounts = confinement?.name === "bubblewrap";
  const removeSkills = placeSkills(command.workspace, hasMounts ? [] : command.skills);
  const withdraw = atExit(removeSkills);
  try {
    return await withScratch((scratch) => {
      makeHome(join(scratch, "tmp", ".home"));
      mkdirSync(join(scratch, "shm"));
      const env = { ...cleanEnvironment(hasMounts ? "/tmp" : join(scratch, "tmp")), ...command.env };
      if (!confinement) return supervise(shellLine(command), env, command, scratch);
      const view = hostView(searchPath(), command.privatePaths);
      const args = (hasMounts ? bubblewrapArguments : seatbeltArguments)(command, view, scratch);
      // The sandbox program itself gets the clean environment, so /proc has no copy of ours.
      return supervise([confinement.program, ...args, ...shellLine(command)], env, command, scratch);
    });
  } finally {
    withdraw();
    removeSkills();
  }
}

export async function withScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "skillgate-command-")));
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 3 });
  const withdraw = atExit(() => rmSync(folder, { recursive: true, force: true }));
  try {
    return await work(folder);
  } finally {
    withdraw();
    await remove().catch(async (error: unknown) => {
      if (process.platform === "win32") throw error;
      // A copy of a read-only folder cannot be emptied as it is.
      await promisify(execFile)("chmod", ["-R", "u+rwX", folder]);
      await remove();
    });
  }
}
