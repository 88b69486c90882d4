import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import spawn from "cross-spawn";
import { SkillgateError } from "../util/errors.js";
import { ConnectionLost } from "./call.js";
import type { ServerAddress } from "./resolve-server.js";
import { watchTree } from "./watchdog.js";

const MAX_STDERR_KEPT = 16_000;
const GRACE_MILLISECONDS = 500;
const MAX_MESSAGE_BYTES = 64 * 2 ** 20;

/** What npx and uvx need behind a proxy or a mirror, and what decides how a program reads text. */
const inheritedVariable = new RegExp(
  `^(${[
    "(https?|all|no)_proxy",
    "node_use_env_proxy",
    "node_extra_ca_certs",
    "ssl_cert_(file|dir)",
    "(requests|curl)_ca_bundle",
    "npm_config_(registry|cafile|cache|proxy|https_proxy|noproxy)",
    "(pip|uv)_(extra_)?index_url",
    "pip_(cert|trusted_host)",
    "uv_(index|default_index|native_tls|insecure_host|cache_dir|python_install_mirror)",
    "lang|lc_all|lc_ctype|tz|tmp|tmpdir",
  ].join("|")})$`,
  "i",
);
/** A login, a query, or a token in a URL's path. */
const credential = /[@?]|:\/\/.*\/(?=[\w-]*\d)[\w-]{16,}/;

/** Unlike the SDK's transport, this ends the whole process tree, notices a failed write, and lets our process exit. */
export class StdioTransport implements Transport {
  onclose: Transport["onclose"];
  onerror: Transport["onerror"];
  onmessage: Transport["onmessage"];
  /** The end of what the server has written to standard error. */
  stderr = "";
  /** How the server ended. */
  exitReason: string | undefined;
  readonly #buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
  #child: ChildProcessWithoutNullStreams | undefined;
  #drained: Promise<unknown> | undefined;
  #endTree: ReturnType<typeof watchTree> | undefined;
  #closing: Promise<void> | undefined;

  constructor(private readonly address: Extract<ServerAddress, { kind: "stdio" }>) {}

  async start(): Promise<void> {
    const { command, args, env, cwd } = this.address;
    if (this.#closing) throw new SkillgateError("it was closed");
    if (!existsSync(cwd)) throw new SkillgateError(`its working folder ${cwd} does not exist`);
    // cross-spawn finds npx.cmd on Windows. Elsewhere, `detached` makes one group of all that the server starts.
    const options = { cwd, env: serverEnvironment(env), detached: process.platform !== "win32", windowsHide: true };
    const child = spawn(command, args, options) as ChildProcessWithoutNullStreams;
    child.on("error", (error) => this.#end(error.message));
    child.on("exit", (status, signal) =>
      this.#end(signal ? `it was killed by ${signal}` : `it exited with status ${status}`),
    );
    if (child.pid === undefined) {
      const [error] = await once(child, "error");
      if (!/\s/.test(command)) throw error;
      throw new SkillgateError(`${error.message}. "command" names only the program: put its arguments in "args"`);
    }
    this.#child = child;
    this.#drained = new Promise((resolve) => child.once("close", resolve));
    child.stdout.on("data", (bytes: Buffer) => this.#receive(bytes));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.stderr = (this.stderr + text).slice(-MAX_STDERR_KEPT);
    });
    // A request's own timer keeps us alive while an answer is due.
    child.unref();
    for (const pipe of [child.stdin, child.stdout, child.stderr]) {
      (pipe as Socket).on("error", (error) => this.onerror?.(error)).unref();
    }
    this.#endTree = watchTree(child);
    await this.#endTree;
  }

  send(message: JSONRPCMessage): Promise<void> {
    return new Promise((resolve, reject) => {
      const refuse = (): void => reject(new ConnectionLost("it has stopped reading", false));
      if (!this.#child || this.#closing) refuse();
      else this.#child.stdin.write(serializeMessage(message), (error) => (error ? refuse() : resolve()));
    });
  }

  close(): Promise<void> {
    this.#closing ??= this.#stop();
    return this.#closing;
  }

  async #stop(): Promise<void> {
    this.#child?.stdin.end();
    let timer: NodeJS.Timeout | undefined;
    await Promise.race([this.#drained, new Promise((resolve) => (timer = setTimeout(resolve, GRACE_MILLISECONDS)))]);
    clearTimeout(timer);
    await this.#endTree?.then(
      (end) => end(),
      () => this.#child?.kill("SIGKILL"),
    );
    for (const pipe of this.#child?.stdio ?? []) pipe?.destroy();
    this.onclose?.();
  }

  #end(reason: string): void {
    this.exitReason ??= reason;
    void this.close();
  }

  #receive(bytes: Buffer): void {
    try {
      this.#buffer.append(bytes);
    } catch {
      this.#end(`it sent a message of more than ${MAX_MESSAGE_BYTES / 2 ** 20} MB`);
    }
    while (true) {
      try {
        const message = this.#buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch (error) {
        // Many servers print their logs among their messages.
        this.onerror?.(error as Error);
      }
    }
  }
}

/** Inherits from the real environment, never from `.env`: a folder's file must not choose the registry that code comes from. */
function serverEnvironment(own: Record<string, string>): NodeJS.ProcessEnv {
  const network = Object.entries(process.env).filter(
    ([name, value]) => inheritedVariable.test(name) && !credential.test(value ?? ""),
  );
  const entries = [...Object.entries(getDefaultEnvironment()), ...network, ...Object.entries(own)];
  // On Windows, `Path` must replace `PATH`.
  const isWindows = process.platform === "win32";
  return Object.fromEntries(entries.map(([name, value]) => [isWindows ? name.toUpperCase() : name, value]));
}
