// What Linux's /proc tells of the processes in a sandbox. `root` is bubblewrap itself, whose child is the sandbox's
// first process.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

const MAX_PAUSE_ROUNDS = 100;
const O_ASYNC = 0o20000;
const O_WRONLY = 0o1;

/** A process can end at any point, and its files then go. */
function unlessGone<T>(read: () => T, otherwise: T): T {
  try {
    return read();
  } catch (error) {
    if (!["ENOENT", "ESRCH"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    return otherwise;
  }
}

const read = (path: string): string => unlessGone(() => readFileSync(`/proc/${path}`, "utf8"), "");
const list = (path: string): string[] =>
  unlessGone(() => readdirSync(`/proc/${path}`), []).map((name) => `${path}/${name}`);
const signal = (pid: number, name: string): boolean => unlessGone(() => process.kill(pid, name), false);

function descendants(pid: number): number[] {
  const children = list(`${pid}/task`).flatMap((task) => read(`${task}/children`).match(/\d+/g) ?? []);
  return children.map(Number).flatMap((child) => [child, ...descendants(child)]);
}

/** One letter for each thread that has not ended, such as R for running and T for stopped. */
function states(pid: number): string {
  const letters = list(`${pid}/task`).map((task) => /^State:\s+(\S)/m.exec(read(`${task}/status`))?.[1]);
  return letters.join("").replace(/[ZX]/g, "");
}

export function hasBackgroundProcesses(root: number): boolean {
  return descendants(root).slice(1).some(states);
}

/**
 * Kills the processes that write to a pipe which nobody reads any more. A script that ends only the shell around its
 * server leaves one such, which would hold the port and fail at every request that it logs.
 */
export function killUnheard(root: number): void {
  const pipes = descendants(root).flatMap((pid) =>
    list(`${pid}/fd`).flatMap((fd) => {
      const target = unlessGone(() => readlinkSync(`/proc/${fd}`), "");
      if (!target.startsWith("pipe:")) return [];
      const isWriter = (flagsOf(fd.replace("/fd/", "/fdinfo/")) & O_WRONLY) !== 0;
      return [{ pid, target, isWriter, isOutput: /\/[12]$/.test(fd) }];
    }),
  );
  const heard = new Set(pipes.filter(({ isWriter }) => !isWriter).map(({ target }) => target));
  for (const { pid, target, isOutput } of pipes) if (isOutput && !heard.has(target)) signal(pid, "SIGKILL");
}

function flagsOf(fdInfo: string): number {
  return Number.parseInt(/^flags:\s+(\d+)/m.exec(read(fdInfo))?.[1] ?? "0", 8);
}

/** The TCP ports that are listened on in the sandbox's network. */
export function listeningPorts(root: number): number[] {
  const [first] = descendants(root);
  const table = read(`${first}/net/tcp`) + read(`${first}/net/tcp6`);
  // State 0A is LISTEN.
  return [...table.matchAll(/^ *\d+: \w+:(\w+) \S+ 0A/gm)].map(([, port = ""]) => Number.parseInt(port, 16));
}

/** Whether the sandbox's network has one TCP socket alone, and none that is closing and so still holds a port. */
export function hasOneSocket(root: number): boolean {
  const [first] = descendants(root);
  return /^TCP: inuse 1 orphan \d+ tw 0 /m.test(read(`${first}/net/sockstat`));
}

/** Stops every process in the sandbox. It is false if they would not stop, or might start again by themselves. */
export async function pause(root: number): Promise<boolean> {
  let stopped: string | undefined;
  for (let round = 0; round < MAX_PAUSE_ROUNDS; round++) {
    const pids = descendants(root);
    const running = pids.filter((pid) => /[^T]/.test(states(pid)));
    // The same list twice shows that none was forked while it was read.
    if (running.length === 0 && stopped === pids.join()) return !pids.some(canWakeItself);
    stopped = running.length === 0 ? pids.join() : undefined;
    for (const pid of running) signal(pid, "SIGSTOP");
    await sleep(2);
  }
  return false;
}

export function resume(root: number): void {
  for (const pid of descendants(root)) signal(pid, "SIGCONT");
}

/** A timer or a file can be told to send SIGCONT. A process that hides these from us is taken to have one. */
function canWakeItself(pid: number): boolean {
  if (!states(pid)) return false;
  try {
    const hasTimer = read(`${pid}/timers`).includes(`signal: ${constants.signals.SIGCONT}/`);
    return hasTimer || list(`${pid}/fdinfo`).some((fdInfo) => flagsOf(fdInfo) & O_ASYNC);
  } catch {
    return true;
  }
}
