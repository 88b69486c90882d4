import { spawn, spawnSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const isWindows = process.platform === "win32";

/** The program that kills the process group led by `pid`, or on Windows the tree below it. */
function killer(pid: number): [string, string[]] {
  return isWindows
    ? [join(process.env.SystemRoot ?? "", "System32", "taskkill.exe"), ["/pid", String(pid), "/t", "/f"]]
    : ["/bin/sh", ["-c", `kill -s KILL -- -${pid}`]];
}

export function killTree(pid: number): void {
  // It fails only when nothing is left to kill.
  spawnSync(...killer(pid), { stdio: "ignore", windowsHide: true });
}

/** Kills what is left of a process group, and waits a moment for it to go, so that nothing still writes files. */
export async function endGroup(pid: number): Promise<void> {
  for (let tries = 0; tries < 30; tries++) {
    try {
      process.kill(-pid, "SIGKILL");
    } catch {
      return;
    }
    await sleep(10);
  }
}

/**
 * Kills the process tree if this process dies, even by SIGKILL: a watchdog process waits for our pipe to close. Returns
 * a function that stops the watchdog.
 */
export function killTreeAtOurDeath(pid: number, onError: (error: Error) => void): () => void {
  const [program, args] = killer(pid);
  const inNode = `process.stdin.resume().on("end", () => child_process.spawnSync(process.argv[1], process.argv.slice(2)))`;
  const [waiter, script] = isWindows ? [process.execPath, ["-e", inNode]] : ["/bin/sh", ["-c", 'read _; "$0" "$@"']];
  const watchdog = spawn(waiter, [...script, program, ...args], {
    detached: true,
    windowsHide: true,
    stdio: ["pipe", "ignore", "ignore"],
    env: { SystemRoot: process.env.SystemRoot },
  }).on("error", onError);
  return () => void watchdog.kill("SIGKILL");
}
