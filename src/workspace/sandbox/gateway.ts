import type { Server as HttpServer } from "node:http";
import type { Server, Socket } from "node:net";
import type { HostGrants, Refusal } from "./hosts.js";

/** After the first host that needs a question, the command has this long to name others, as a web page does. */
const GRACE_MILLISECONDS = 1000;
const MAX_CONNECTIONS = 256;
const MAX_NOTED_HOSTS = 20;

/** One command's way out to the network. It serves a listening socket with that command's grants until it is closed. */
export class Gateway {
  readonly refused = new Map<string, Refusal>();
  readonly #stop = new AbortController();
  readonly #sockets = new Set<Socket>();
  #proxy: Promise<HttpServer> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly listener: Server,
    private readonly grants: HostGrants,
  ) {
    listener.on("connection", this.#accept);
  }

  /** Aborts when the command is to be stopped for a question, since programs retry a refusal for a long time. */
  get stopSignal(): AbortSignal {
    return this.#stop.signal;
  }

  get needsHost(): boolean {
    return this.#timer !== undefined;
  }

  close(): void {
    clearTimeout(this.#timer);
    this.listener.off("connection", this.#accept);
    for (const socket of this.#sockets) socket.destroy();
  }

  readonly #accept = (socket: Socket): void => {
    if (this.#sockets.size >= MAX_CONNECTIONS) return void socket.destroy();
    this.#sockets.add(socket);
    socket.on("error", () => socket.destroy()).once("close", () => this.#sockets.delete(socket));
    // Most commands never connect, and so never load the proxy.
    this.#proxy ??= import("./proxy.js").then(({ createProxy }) => createProxy(this.grants, this.#note));
    this.#proxy.then(
      (proxy) => socket.destroyed || proxy.emit("connection", socket),
      (error: Error) => socket.destroy(error),
    );
  };

  readonly #note = (host: string, refusal: Refusal): void => {
    if (refusal === "chatter" || this.refused.size >= MAX_NOTED_HOSTS) return;
    this.refused.set(host, refusal);
    if (refusal === "ungranted") this.#timer ??= setTimeout(() => this.#stop.abort(), GRACE_MILLISECONDS);
  };
}
