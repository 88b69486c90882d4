// workspace/sandbox/ runs the model's shell commands under bubblewrap on Linux and Seatbelt on macOS. host-view.ts
// decides what a command may read, and supervise.ts enforces its limits on time, memory and output.

import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import which from "which";
import { atExit } from "../../util/at-exit.js";
import { messageOf, SkillgateError } from "../../util/errors.js";
import { bubblewrapArguments } from "./bubblewrap.js";
import type { Command, CommandResult } from "./command.js";
import { connectOnLinux, connectOnMacOs } from "./connect.js";
import { cleanEnvironment, makeHome, searchPath } from "./environment.js";
import { hostView } from "./host-view.js";
import { COMMAND_TMP } from "./lasting-tmp.js";
import { withNetworkEnvironment } from "./network-environment.js";
import { seatbeltArguments } from "./seatbelt.js";
import { Servers } from "./servers.js";
import { shellLine } from "./shell-line.js";
import { placeSkills } from "./skill-folders.js";
import { supervise } from "./supervise.js";

interface Probe {
  confinement?: Confinement;
  detail: string;
}

// Linux passes no argument of 128 KiB or more to a program.
const MAX_COMMAND_BYTES = process.platform === "win32" ? 8000 : 100_000;
let probed: Promise<Probe> | undefined;

/** Whether the sandbox works on this machine, and if not, what to install. One trial command is run per process. */
export async function sandboxStatus(): Promise<{ ok: boolean; detail: string }> {
  const { confinement, detail } = await probeOnce();
  return { ok: confinement !== undefined, detail };
}

/**
 * Runs a command in the sandbox. If `sandboxStatus` is not ok, the command runs unconfined, so the caller must first
 * get a person's approval. With `servers`, what it leaves in the background may be kept there.
 */
export async function runCommand(command: Command, servers?: Servers): Promise<CommandResult> {
  if (command.text.includes("\0")) throw new SkillgateError("A command cannot hold a zero byte.");
  if (Buffer.byteLength(command.text) > MAX_COMMAND_BYTES) {
    throw new SkillgateError(`The command is longer than ${MAX_COMMAND_BYTES} bytes. Put it in a file and run that.`);
  }
  if (process.platform === "win32" && command.text.trim().includes("\n")) {
    throw new SkillgateError("cmd.exe runs only one line. Put the script in a file and run that.");
  }
  const { confinement } = await probeOnce();
  const start = (connected: Command): Promise<CommandResult> => launch(connected, confinement);
  if (confinement?.name === "bubblewrap" && servers)
    return connectOnLinux(command, servers, confinement.program, start);
  if (!confinement || command.network) return start(withNetworkEnvironment(command));
  return confinement.name === "Seatbelt" && command.hosts
    ? connectOnMacOs(command, command.hosts, start)
    : start(command);
}

/** For `doctor`: starts Python as a skill would, which needs more of the system than a shell. It gives any fault. */
export async function tryPython(): Promise<string | undefined> {
  const script = "import multiprocessing, ssl, tempfile; multiprocessing.Lock(); tempfile.TemporaryFile()";
  const text = `! command -v python3 >/dev/null || python3 -c '${script}'`;
  const hosts = { fromOperator: [], fromPerson: [], isPersonRemote: false, declined: [] };
  const { status, output } = await trial(text, (command) => runCommand({ ...command, hosts }, new Servers()));
  return status === 0 ? undefined : output.trim().split("\n").at(-1) || `status ${status}`;
}

function probeOnce(): Promise<Probe> {
  probed ??= probe();
  return probed;
}

async function probe(): Promise<Probe> {
  if (process.platform === "darwin") {
    const advice = "It is part of macOS, and does not start inside another sandbox.";
    return trySandbox({ name: "Seatbelt", program: "/usr/bin/sandbox-exec" }, advice);
  }
  if (process.platform !== "linux") {
    return {
      detail:
        "This system has no sandbox. On Windows, install WSL 2 (wsl --install) and bubblewrap in it, and run skillgate there.",
    };
  }
  const program = await which("bwrap", { nothrow: true });
  if (!program) {
    return {
      detail:
        "bubblewrap is not installed. Install it: apt install bubblewrap, dnf install bubblewrap or pacman -S bubblewrap.",
    };
  }
  const advice =
    "It needs user namespaces: on Ubuntu 24.04 and later give bwrap an AppArmor profile, and in Docker set seccomp, apparmor and systempaths to unconfined.";
  return trySandbox({ name: "bubblewrap", program }, advice);
}

function trial(text: string, run: (command: Command) => Promise<CommandResult>): Promise<CommandResult> {
  const command = {
    ...{ text, skills: [], privatePaths: [], network: false, env: {} },
    ...{ timeoutSeconds: 20, memoryMegabytes: 512, signal: new AbortController().signal },
  };
  return withScratch((workspace) => run({ ...command, workspace })).catch((error: unknown) => ({
    status: 1,
    output: messageOf(error),
  }));
}

async function trySandbox(confinement: Confinement, advice: string): Promise<Probe> {
  const { status, output } = await trial("echo confined", (command) => launch(command, confinement));
  if (status === 0 && output.includes("confined")) return { confinement, detail: confinement.name };
  return { detail: `${confinement.name} does not work here (${output.trim() || `status ${status}`}). ${advice}` };
}

export interface Confinement {
  name: "bubblewrap" | "Seatbelt";
  program: string;
}

export async function launch(command: Command, confinement: Confinement | undefined): Promise<CommandResult> {
  const hasMounts = confinement?.name === "bubblewrap";
  const removeSkills = placeSkills(command, hasMounts);
  const withdraw = atExit(removeSkills);
  try {
    return await withScratch((scratch) => {
      makeHome(join(scratch, "tmp", ".home"));
      mkdirSync(join(scratch, "shm"));
      const env = {
        ...cleanEnvironment(hasMounts ? COMMAND_TMP : join(scratch, "tmp")),
        ...command.defaultEnv,
        ...command.env,
      };
      if (!confinement) return supervise(shellLine(command), env, command, scratch);
      const view = hostView(searchPath(), command.privatePaths);
      const args = (hasMounts ? bubblewrapArguments : seatbeltArguments)(command, view, scratch);
      // The sandbox program itself gets the clean environment, so /proc has no copy of ours.
      const line: [string, ...string[]] = [confinement.program, ...args, ...shellLine(command)];
      return supervise(command.entry ? [...command.entry, ...line] : line, env, command, scratch);
    });
  } finally {
    withdraw();
    removeSkills();
  }
}

async function withScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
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
