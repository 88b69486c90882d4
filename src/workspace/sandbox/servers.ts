import { lstatSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Command } from "./command.js";
import { Loopback } from "./loopback.js";
import { hasBackgroundProcesses, killUnheard, listeningPorts, pause, resume } from "./processes.js";

const MAX_SERVERS_IN_TURN = 4;
const MAX_SERVERS_IN_PROCESS = 32;
/** A server is given this long to start listening before it is first paused. */
const START_MILLISECONDS = 3000;
const POLL_MILLISECONDS = 25;

/** What has been opened to a sandbox, and what has been closed to it. */
interface Access {
  opened: unknown[];
  closed: unknown[];
}

/** The sandbox of a command whose shell has exited and has left processes behind. */
interface KeptServer {
  pid: number;
  command: Command;
  access: Access;
  /** Kills its processes, and removes its temporary files. */
  end(): Promise<void>;
}

let keptInProcess = 0;

/**
 * The background processes of one turn, on Linux. Each stays in the sandbox of its own command, and all share a
 * loopback with the turn's later commands.
 *
 * They run only while a command does, and so only under the workspace's lock: otherwise one could swap in a link after
 * a file tool has checked a path. For the same reason, a grant that has gone is noticed before they run again.
 */
export class Servers {
  /** What the model has yet to be told. */
  readonly notes: string[] = [];
  #kept: KeptServer[] = [];
  #loopback: Loopback | undefined;
  #isClosed = false;

  get pids(): number[] {
    return this.#kept.map(({ pid }) => pid);
  }

  /** Ends the servers that may not run beside this command, and gives the command's access. */
  async prepare(command: Command): Promise<Access> {
    const access = accessOf(command);
    // A command cannot see the processes of another, so this is done for it.
    if (/^\s*(kill|pkill|killall)\b/.test(command.text)) await this.#end(() => true, "as the command asked");
    await this.#end((server) => hasMoreAccess(server.access, access), "because what commands may reach has changed");
    return access;
  }

  /** Gives the turn's loopback to a command, which must hand it back. */
  async borrowLoopback(bubblewrap: string): Promise<Loopback> {
    const loopback = this.#loopback ?? Loopback.open(bubblewrap);
    this.#loopback = undefined;
    return loopback;
  }

  returnLoopback(loopback: Loopback, isUnused: boolean): void {
    if (this.#kept.length > 0) this.#loopback = loopback;
    else loopback.release(isUnused);
  }

  resume(): void {
    for (const pid of this.pids) resume(pid);
  }

  async pause(): Promise<void> {
    await this.#end(({ pid }) => !hasBackgroundProcesses(pid));
    const paused = await Promise.all(this.pids.map(async (pid) => ((await pause(pid).catch(() => false)) ? pid : 0)));
    await this.#end(({ pid }) => !paused.includes(pid), "because they could not be paused");
  }

  /** Says whether a command has left anything to keep, once that has opened a port or has had time to. */
  async awaitStart(pid: number, portsBefore: readonly number[]): Promise<boolean> {
    const deadline = performance.now() + START_MILLISECONDS;
    while (hasBackgroundProcesses(pid)) {
      killUnheard(pid);
      await sleep(POLL_MILLISECONDS);
      const isListening = listeningPorts(pid).some((port) => !portsBefore.includes(port));
      if (isListening || performance.now() > deadline) return hasBackgroundProcesses(pid);
    }
    return false;
  }

  async keep(server: KeptServer): Promise<void> {
    this.#kept.push(server);
    keptInProcess++;
    if (this.#isClosed) return this.close();
    if (keptInProcess > MAX_SERVERS_IN_PROCESS) {
      return this.#end((each) => each === server, "because too many are running on this machine");
    }
    this.notes.push(
      "Its background processes last until this turn ends, and run only while a command does. " +
        "Later commands reach them on localhost. A command that starts with `kill` or `pkill` ends them all.",
    );
    const oldest = this.#kept.at(-1 - MAX_SERVERS_IN_TURN);
    await this.#end((each) => each === oldest, `because a turn keeps those of ${MAX_SERVERS_IN_TURN} commands at most`);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#loopback?.release(false);
    this.#loopback = undefined;
    await this.#end(() => true);
  }

  async #end(isEnded: (server: KeptServer) => boolean, reason?: string): Promise<void> {
    const ended = this.#kept.filter(isEnded);
    this.#kept = this.#kept.filter((server) => !ended.includes(server));
    keptInProcess -= ended.length;
    for (const { command } of reason ? ended : []) {
      this.notes.push(
        `The background processes of ${JSON.stringify(command.text.slice(0, 60))} were ended, ${reason}.`,
      );
    }
    await Promise.all(ended.map((server) => server.end()));
  }
}

/** Hosts are left out of this, because a server gets out only through the gateway of the command that is running. */
function accessOf({ network, skills, env, privatePaths, mounts = [] }: Command): Access {
  // A mount is undone when its file is replaced from outside, as an editor does when it saves.
  const identityOf = (path: string): unknown => {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    return [path, stats?.ino, stats?.birthtimeMs];
  };
  return {
    opened: [network, ...skills, ...Object.entries(env), ...mounts.filter(({ access }) => access !== "none")],
    closed: [
      ...privatePaths.map(identityOf),
      ...mounts.flatMap(({ path, access }) => (access === "write" ? [] : [[access, identityOf(path)]])),
    ],
  };
}

function hasMoreAccess(earlier: Access, now: Access): boolean {
  const isWithin = (some: unknown[], all: unknown[]): boolean =>
    some.every((one) => all.some((other) => isDeepStrictEqual(one, other)));
  return !isWithin(earlier.opened, now.opened) || !isWithin(now.closed, earlier.closed);
}
