import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { endGroup, killTree, killTreeAtOurDeath } from "../../util/process-tree.js";
import type { Background, Command, CommandResult } from "./command.js";
import { Output, openOutputPipe } from "./output.js";

export const MAX_OUTPUT_MEGABYTES = 64;
const MEMORY_CHECK_MILLISECONDS = 200;
const isWindows = process.platform === "win32";

/** Runs a program within the command's limits, and ends whatever it started. */
export async function supervise(
  [program, ...args]: [string, ...string[]],
  env: NodeJS.ProcessEnv,
  command: Command,
  scratch: string,
): Promise<CommandResult> {
  command.signal.throwIfAborted();
  const pipe = process.platform === "linux" ? await openOutputPipe(scratch) : undefined;
  // The child gets its own session, so that it is one process group to kill and cannot reach our terminal.
  const child = spawn(program, args, {
    cwd: command.workspace,
    env,
    detached: !isWindows,
    stdio: ["ignore", pipe?.writer ?? "pipe", pipe?.writer ?? "pipe", ...(command.background ? ["pipe" as const] : [])],
    windowsHide: true,
    windowsVerbatimArguments: /cmd\.exe$/i.test(program),
  });
  if (pipe) closeSync(pipe.writer);
  const streams = [pipe?.reader, child.stdout, child.stderr].filter((stream) => stream != null);
  await once(child, "spawn");
  const pid = child.pid as number;
  const closed = Promise.all(streams.map((stream) => new Promise((resolve) => stream.once("close", resolve))));

  let isRunning = true;
  let exceeded: CommandResult["exceeded"];
  let fault: unknown;
  const stop = (limit?: CommandResult["exceeded"]): void => {
    if (!isRunning) return;
    isRunning = false;
    exceeded = limit;
    killTree(pid);
  };
  const cancel = (): void => stop();
  const stopForHosts = (): void => stop("hosts");
  const fail = (error: unknown): void => {
    fault = error;
    stop();
  };

  const output = new Output();
  for (const stream of streams) {
    stream.on("error", fail).on("data", (chunk: Buffer) => {
      output.add(chunk);
      if (output.bytes > MAX_OUTPUT_MEGABYTES * 2 ** 20) stop("output");
    });
  }
  let peak = 0;
  const watchMemory = async (): Promise<void> => {
    const startedAt = performance.now();
    while (isRunning) {
      const sizes = await Promise.all([pid, ...(command.background?.otherPids ?? [])].map(treeMegabytes));
      peak = Math.max(
        peak,
        sizes.reduce((total, size) => total + size),
      );
      if (peak > command.memoryMegabytes) stop("memory");
      // Samples are frequent at first, so that a short command is measured too.
      const rest = Math.min(MEMORY_CHECK_MILLISECONDS, 5 + (performance.now() - startedAt) / 10);
      await sleep(rest, undefined, { ref: false });
    }
  };
  watchMemory().catch(fail);
  const dismissWatchdog = killTreeAtOurDeath(pid, fail);
  const timer = setTimeout(() => stop("time"), command.timeoutSeconds * 1000);
  command.signal.addEventListener("abort", cancel);
  if (command.signal.aborted) cancel();
  command.stopSignal?.addEventListener("abort", stopForHosts);
  const stopWatching = (): void => {
    isRunning = false;
    clearTimeout(timer);
    command.signal.removeEventListener("abort", cancel);
    dismissWatchdog();
  };
  const resultWith = (status: number): CommandResult => ({
    output: output.text(),
    status,
    exceeded,
    peakMegabytes: isWindows ? undefined : Math.ceil(peak),
  });

  let isKept = false;
  const keepBackground = async (background: Background, control: Socket): Promise<void> => {
    const status = await followShell(control, () => background.onStart(pid));
    if (status === undefined || !(await background.shouldKeep(pid))) return void control.end();
    // What the shell wrote last may still be in the pipe.
    await sleep(10);
    if (!isRunning) return;
    isKept = true;
    // bubblewrap ends the sandbox at our death, and a sandbox that is only kept must not delay that.
    stopWatching();
    for (const handle of [child, control, pipe?.reader]) handle?.unref();
    background.onKept(pid, resultWith(status), () => {
      child.ref();
      pipe?.reader.ref();
      if (child.exitCode === null && child.signalCode === null) killTree(pid);
    });
  };
  if (command.background) keepBackground(command.background, child.stdio[3] as Socket).catch(fail);

  const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
  isRunning = false;
  // Windows finds a tree only through its living root, whose id may now be another program's.
  if (!isWindows) await endGroup(pid);
  stopWatching();
  // Outside bubblewrap, a process that left the group can hold the pipes open.
  await Promise.race([closed, sleep(1000, undefined, { ref: false })]);
  for (const stream of streams) stream.destroy();

  if (!isKept) command.signal.throwIfAborted();
  if (fault && !isKept) throw fault;
  return resultWith(code ?? 128 + constants.signals[signal]);
}

/** The other end is in shell-line.ts. This gives the command's status, or nothing if the sandbox ends first. */
function followShell(control: Socket, onStart: () => void): Promise<number | undefined> {
  return new Promise((resolve, reject) => {
    // The socket fails only when the sandbox has been killed.
    const lines = createInterface({ input: control }).on("error", () => resolve(undefined));
    control.on("error", () => resolve(undefined)).once("close", () => resolve(undefined));
    lines.once("line", () => {
      lines.once("line", (status) => {
        lines.close();
        resolve(Number(status));
      });
      Promise.resolve()
        .then(onStart)
        .then(() => control.write("\n"), reject);
    });
  });
}

/** The megabytes that a process and its descendants hold now. Windows gives 0. */
async function treeMegabytes(pid: number): Promise<number> {
  if (process.platform === "win32") return 0;
  return (await (process.platform === "linux" ? treeKilobytes(String(pid)) : groupKilobytes(pid))) / 1024;
}

async function treeKilobytes(pid: string): Promise<number> {
  // A process can end at any point of this, and then holds nothing.
  const read = (name: string): Promise<string> => readFile(`/proc/${pid}/${name}`, "utf8").catch(() => "");
  const threads = await readdir(`/proc/${pid}/task`).catch(() => []);
  const children = (await Promise.all(threads.map((id) => read(`task/${id}/children`)))).join(" ").match(/\d+/g);
  // Pss counts the pages that forked workers share once.
  const own = /^Pss:\s+(\d+)/m.exec(await read("smaps_rollup")) ?? /^VmRSS:\s+(\d+)/m.exec(await read("status"));
  let total = Number(own?.[1] ?? 0);
  for (const child of children ?? []) total += await treeKilobytes(child);
  return total;
}

async function groupKilobytes(group: number): Promise<number> {
  const { stdout } = await promisify(execFile)("/bin/ps", ["-A", "-o", "pgid=", "-o", "rss="]);
  const rows = stdout.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
  return rows.reduce((total, [id, kilobytes = 0]) => total + (id === group ? kilobytes : 0), 0);
}
