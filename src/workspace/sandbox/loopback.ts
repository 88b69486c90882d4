import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import type { Server } from "node:net";
import which from "which";
import { SkillgateError } from "../../util/errors.js";

/** Below the ports that the system hands out, and none that development servers use. */
export const PROXY_PORT = 31280;
const MAX_SPARE = 4;

// A socket belongs to the network in which it was made, so this is the only step that has to run in there.
const LISTEN = `const server = net.createServer().listen(${PROXY_PORT}, "127.0.0.1", () => process.send(process.pid, server));
process.on("disconnect", process.exit);`;

const spare: Loopback[] = [];

/**
 * A Linux network namespace with nothing but a loopback, in which we listen on the proxy's port. Commands that share
 * one reach each other's servers. No process keeps it: it lasts as long as our file descriptors do.
 */
export class Loopback {
  private constructor(
    readonly listener: Server,
    private readonly nsenter: string,
    private readonly namespaces: { user: number; net: number },
  ) {}

  static async open(bubblewrap: string): Promise<Loopback> {
    const unused = spare.pop();
    if (unused) return unused;
    const nsenter = await which("nsenter", { nothrow: true, path: `/usr/bin:/bin:${process.env.PATH}` });
    if (!nsenter) throw new SkillgateError("The sandbox needs nsenter, which is in the package util-linux.");
    const args = ["--unshare-user", "--unshare-net", "--dev-bind", "/", "/", process.execPath, "-e", LISTEN];
    const child = spawn(bubblewrap, args, { cwd: "/", env: {}, stdio: ["ignore", "ignore", "pipe", "ipc"] });
    let errors = "";
    child.stderr?.on("data", (chunk) => (errors += chunk));
    const [pid, listener] = await new Promise<[unknown, Server]>((resolve, reject) => {
      child.once("message", (message, handle) => resolve([message, handle as Server])).once("error", reject);
      child.once("close", () => reject(new SkillgateError(`The sandbox's network did not start: ${errors.trim()}`)));
    });
    const namespaces = { user: openSync(`/proc/${pid}/ns/user`, "r"), net: openSync(`/proc/${pid}/ns/net`, "r") };
    // Until it has gone, it could accept a connection that is meant for us.
    await new Promise((resolve) => child.once("exit", resolve).disconnect());
    return new Loopback(listener.unref(), nsenter, namespaces);
  }

  /** Put in front of a program, this runs it in the network. */
  get entry(): [string, ...string[]] {
    const options = Object.entries(this.namespaces).map(([kind, fd]) => `--${kind}=/proc/${process.pid}/fd/${fd}`);
    return [this.nsenter, ...options, "--preserve-credentials", "--"];
  }

  /** One in which no socket is left serves a later command, which saves starting Node. */
  release(isUnused: boolean): void {
    if (isUnused && spare.length < MAX_SPARE) return void spare.push(this);
    this.listener.close();
    for (const fd of Object.values(this.namespaces)) closeSync(fd);
  }
}
