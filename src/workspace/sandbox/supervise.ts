import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { endGroup, killTree, killTreeAtOurDeath } from "../../util/process-tree.js";
import type { Command, CommandResult } from "./command.js";
import { treeMegabytes } from "./memory.js";
import { Output } from "./output.js";
import { openOutputPipe } from "./output-pipe.js";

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
  // A session of its own: one group to kill, and no way to our terminal.
  const child = spawn(program, args, {
    cwd: command.workspace,
    env,
    detached: !isWindows,
    stdio: ["ignore", pipe?.writer ?? "pipe", pipe?.writer ?? "pipe"],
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
      peak = Math.max(peak, await treeMegabytes(pid));
      if (peak > command.memoryMegabytes) stop("memory");
      // Often at first, so that a short command is measured too.
      const rest = Math.min(MEMORY_CHECK_MILLISECONDS, 5 + (performance.now() - startedAt) / 10);
      await sleep(rest, undefined, { ref: false });
    }
  };
  watchMemory().catch(fail);
  const dismissWatchdog = killTreeAtOurDeath(pid, fail);
  const timer = setTimeout(() => stop("time"), command.timeoutSeconds * 1000);
  command.signal.addEventListener("abort", cancel);
  if (command.signal.aborted) cancel();

  const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
  isRunning = false;
  // Windows finds a tree only through its living root, whose id may now be another program's.
  if (!isWindows) await endGroup(pid);
  clearTimeout(timer);
  command.signal.removeEventListener("abort", cancel);
  dismissWatchdog();
  // Outside bubblewrap, a process that left the group can hold the pipes open.
  await Promise.race([closed, sleep(1000, undefined, { ref: false })]);
  for (const stream of streams) stream.destroy();

  command.signal.throwIfAborted();
  if (fault) throw fault;
  const status = code ?? 128 + constants.signals[signal];
  return { output: output.text(), status, exceeded, peakMegabytes: isWindows ? undefined : Math.ceil(peak) };
}
