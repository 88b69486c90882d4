import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { atExit } from "../util/at-exit.js";
import { killTree } from "../util/process-tree.js";

// Waits for its input to end, asks the group to stop, and gives it a second to obey.
const script = `read _
kill -s TERM -- "-$0" || exit 0
for _ in 1 2 3 4 5 6 7 8 9 10; do sleep 0.1; kill -s 0 -- "-$0" || exit 0; done
kill -s KILL -- "-$0"
sleep 0.1`;

/** Makes sure that the server's whole process tree ends when our process does. Returns a function that ends it now. */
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
  const kill = (): void => {
    if (server.exitCode === null && server.signalCode === null) killTree(server.pid as number);
  };
  const withdraw = atExit(kill);
  return async () => {
    withdraw();
    kill();
  };
}
