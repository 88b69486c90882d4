import { raceWithSignal } from "@langchain/core/runnables";
import {
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  SUPPORTED_PROTOCOL_VERSIONS,
  type Transport,
} from "@modelcontextprotocol/client";
import type { Secrets } from "../telemetry/secrets.js";
import { causesOf, messageOf, SkillgateError } from "../util/errors.js";
import { version } from "../util/package-info.js";
import { proxiedFetch } from "../util/proxied-fetch.js";
import { type CallResult, ConnectionLost, type Elicit, type Requester } from "./call.js";
import { HttpTransport, STREAM_BROKE } from "./http-transport.js";
import type { ListedTool } from "./list-tools.js";
import type { ServerAddress } from "./resolve-server.js";
import { StdioTransport } from "./stdio-transport.js";
import { NO_TIMEOUT, ToolClient } from "./tool-client.js";

const MAX_STDERR_SHOWN = 2000;
const neverConnected = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$/;
const refusedHandshake: number[] = [ProtocolErrorCode.UnsupportedProtocolVersion, ProtocolErrorCode.MethodNotFound];

/** One way to greet a server. `auto` probes for protocol 2026-07-28, and `legacy` sends `initialize` at once. */
interface Handshake {
  kind: ServerAddress["kind"];
  mode: "auto" | "legacy";
  /** The protocol versions to offer, newest first. Default: all that the SDK knows. */
  versions?: string[];
}

/** One run of a local server, or one session with a remote one. It connects, and explains why a request failed. */
export class Session {
  /** False once it has ended or failed. */
  isUsable = false;
  #client!: ToolClient;
  #transport: Transport | undefined;
  #nonMcpReply = "";
  readonly #requesters = new Set<Requester>();

  constructor(
    private readonly address: ServerAddress,
    private readonly secrets: Secrets,
    private readonly onListChanged: () => void,
  ) {}

  /** Over HTTP an announcement travels apart from a call's result, and may come later or not at all. */
  get mayAnnounceLate(): boolean {
    return this.address.kind !== "stdio" && this.#client.getServerCapabilities()?.tools?.listChanged === true;
  }

  /** Connects and lists the tools, unless `signal` aborts first. */
  async open(signal: AbortSignal): Promise<ListedTool[]> {
    try {
      const { kind } = this.address;
      // Probing a stdio server for the newer protocol would start most of them twice.
      return await this.#negotiate({ kind, mode: kind === "http" ? "auto" : "legacy" }, signal);
    } catch (error) {
      const reason = signal.aborted ? messageOf(signal.reason) : undefined;
      await this.close();
      throw new SkillgateError(this.#explain(error, reason));
    }
  }

  list(signal: AbortSignal): Promise<ListedTool[]> {
    return this.#client.loadTools(signal);
  }

  async call(tool: string, args: Record<string, unknown>, requester: Requester): Promise<CallResult> {
    this.#requesters.add(requester);
    try {
      return await this.#client.runTool(tool, args, requester);
    } catch (error) {
      if (requester.signal.aborted || (error instanceof ProtocolError && error.code !== STREAM_BROKE)) throw error;
      const status = statusOf(error) ?? 0;
      const message = this.#explain(error);
      // The specification gives 404 for an expired session, and many servers give 400.
      const isRefused = status === 404 || status === 400 || status === 410 || status === 401;
      if (!isRefused && status >= 400 && status < 500) throw new SkillgateError(message);
      this.isUsable = false;
      throw new ConnectionLost(message, !isRefused && !wasNeverSent(error));
    } finally {
      this.#requesters.delete(requester);
    }
  }

  async close(): Promise<void> {
    this.isUsable = false;
    await this.#transport?.close();
  }

  /** Tries the handshake, and then the others that its failure suggests. */
  async #negotiate(handshake: Handshake, signal: AbortSignal): Promise<ListedTool[]> {
    try {
      await this.#connect(handshake, signal);
      this.isUsable = true;
      return await this.list(signal);
    } catch (error) {
      const hasConnected = this.isUsable;
      const next = olderHandshake(handshake, error) ?? (hasConnected ? undefined : otherHandshake(handshake, error));
      if (!next) throw error;
      await this.close();
      // If SSE fails too, the first error says more.
      return this.#negotiate(next, signal).catch((later) =>
        Promise.reject(next.kind === handshake.kind ? later : error),
      );
    }
  }

  async #connect({ kind, mode, versions }: Handshake, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const client = new ToolClient(
      { name: "skillgate", version },
      {
        versionNegotiation: { mode },
        supportedProtocolVersions: versions,
        logger: {},
        capabilities: { elicitation: { form: {}, url: {} } },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: this.onListChanged } },
      },
    );
    client.setRequestHandler("elicitation/create", (request) => this.#elicit(request.params));
    // Some servers announce changes without having declared that they would.
    client.setNotificationHandler("notifications/tools/list_changed", this.onListChanged);
    client.onclose = () => {
      if (this.#client === client) this.isUsable = false;
    };
    client.onerror = (error) => {
      // An SSE session ends with its stream. Left alone, the stream would reopen on a session that was never set up.
      if (error instanceof SseError) void this.close();
    };
    this.#client = client;
    this.#transport = this.#createTransport(kind);
    // The client ignores the signal while it probes the server and while it opens an SSE stream.
    await raceWithSignal(client.connect(this.#transport, { timeout: NO_TIMEOUT, signal }), signal);
  }

  #createTransport(kind: ServerAddress["kind"]): Transport {
    if (this.address.kind === "stdio") return new StdioTransport(this.address);
    // A gateway may answer a wrong key with its own JSON, which says more than the client's parse error.
    const recordNonMcpReply: typeof fetch = async (url, init) => {
      const response = await proxiedFetch()(url, init);
      if (!this.isUsable && init?.method === "POST" && response.headers.get("content-type")?.includes("json")) {
        const body = this.secrets.redact(await response.clone().text());
        this.#nonMcpReply = body.includes('"jsonrpc"')
          ? ""
          : `it answered HTTP ${response.status} ${body.slice(0, 300)}`;
      }
      return response;
    };
    const Remote = kind === "sse" ? SSEClientTransport : HttpTransport;
    return new Remote(new URL(this.address.url), {
      fetch: recordNonMcpReply,
      requestInit: { headers: this.address.headers },
    });
  }

  /** A request for input does not say which call it belongs to, and must never reach another thread. */
  async #elicit(request: Parameters<Elicit>[0]): ReturnType<Elicit> {
    const [first, ...others] = this.#requesters;
    if (!first || others.some(({ thread }) => thread !== first.thread)) return { action: "cancel" };
    this.#requesters.delete(first);
    const answer = await first.elicit(this.secrets.redactData(request));
    this.#requesters.add(first);
    return answer;
  }

  /** Describes a failure. Text is redacted before it is cut, because half a key would not be recognised. */
  #explain(error: unknown, reason?: string): string {
    const local = this.#transport instanceof StdioTransport ? this.#transport : undefined;
    const status = error instanceof SdkHttpError ? `HTTP ${error.status}: ` : "";
    const isGone =
      error instanceof ConnectionLost || (error instanceof SdkError && error.code === SdkErrorCode.ConnectionClosed);
    const exitReason = isGone ? local?.exitReason : undefined;
    const reply = this.isUsable ? "" : this.#nonMcpReply;
    const cause = reason ?? exitReason ?? (reply || status + messageOf(causesOf(error).at(-1) ?? error));
    const stderr = this.secrets
      .redact(local?.stderr ?? "")
      .trim()
      .slice(-MAX_STDERR_SHOWN);
    const sentence = `${this.secrets.redact(cause).slice(0, 1000).replace(/\.$/, "")}.`;
    return stderr ? `${sentence} Its standard error: ${stderr}\n` : sentence;
  }
}

/** A server that is built from two releases of the SDK can agree to a version and then refuse it. */
function olderHandshake(
  { kind, versions = SUPPORTED_PROTOCOL_VERSIONS }: Handshake,
  error: unknown,
): Handshake | undefined {
  const isRefused = statusOf(error) === 400 && /protocol.?version/i.test(messageOf(error));
  return isRefused && versions.length > 1 ? { kind, mode: "legacy", versions: versions.slice(1) } : undefined;
}

function otherHandshake({ kind, mode }: Handshake, error: unknown): Handshake | undefined {
  const status = statusOf(error);
  if (
    kind === "stdio" &&
    mode === "legacy" &&
    error instanceof ProtocolError &&
    refusedHandshake.includes(error.code)
  ) {
    return { kind, mode: "auto" };
  }
  if (kind !== "http") return undefined;
  // Some older servers fail on the probe, a method that they do not know.
  if (mode === "auto" && status === 500) return { kind, mode: "legacy" };
  return status === 404 || status === 405 ? { kind: "sse", mode: "legacy" } : undefined;
}

function statusOf(error: unknown): number | undefined {
  if (error instanceof SdkHttpError) return error.status;
  // The SSE transport has the status only in its message.
  const [, status] = /^Error POSTing to endpoint \(HTTP (\d+)\)/.exec(messageOf(error)) ?? [];
  return status ? Number(status) : undefined;
}

function wasNeverSent(error: unknown): boolean {
  if (error instanceof ConnectionLost) return !error.mayHaveRun;
  return causesOf(error).some((cause) => neverConnected.test(String((cause as NodeJS.ErrnoException).code)));
}
