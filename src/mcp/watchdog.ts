import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

// Waits for its input to end, asks the group to stop, and gives it a second to obey.
const script = `read _
kill -s TERM -- "-$0" || exit 0
for _ in 1 2 3 4 5 6 7 8 9 10; do sleep 0.1; kill -s 0 -- "-$0" || exit 0; done
kill -s KILL -- "-$0"
sleep 0.1`;

/** Sees to it that the server's whole process tree ends when we do. Gives the function that ends it sooner. */
export function watchTree(server: ChildProcess): Promise<() => Promise<void>> {
  return process.platform === "win32" ? watchOnWindows(server) : watchGroup(server);
}

/** The system closes the pipe however we die, so the host program needs no signal handler of ours. */
async function watchGroup({ pid }: ChildProcess): Promise<() => Promise<void>> {
  const watchdog = spawn("/bin/sh", ["-c", script, String(pid)], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
    env: { PATH: process.env.PATH },
  });
  const exited = new Promise((resolve) => watchdog.once("exit", resolve));
  await once(watchdog, "spawn");
  watchdog.unref();
  return async () => {
    watchdog.ref();
    watchdog.stdin.destroy();
    await exited;
  };
}

/** Windows finds a tree only through its living root, so this has to happen before we are gone. */
async function watchOnWindows(server: ChildProcess): Promise<() => Promise<void>> {
  const taskkill = join(process.env.SystemRoot ?? "", "System32", "taskkill.exe");
  const kill = (): void => {
    if (server.exitCode !== null || server.signalCode !== null) return;
    spawnSync(taskkill, ["/pid", String(server.pid), "/t", "/f"], { stdio: "ignore", windowsHide: true });
  };
  process.setMaxListeners(process.getMaxListeners() && process.getMaxListeners() + 1).on("exit", kill);
  return async () => {
    process.off("exit", kill).setMaxListeners(process.getMaxListeners() && process.getMaxListeners() - 1);
    kill();
  };
}
