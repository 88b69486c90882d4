import { isDeepStrictEqual } from "node:util";
import type { Secrets } from "../telemetry/secrets.js";
import { SkillgateError } from "../util/errors.js";
import { type CallResult, ConnectionLost, type Requester } from "./call.js";
import type { Capacity, Occupant } from "./capacity.js";
import type { ListedTool } from "./list-tools.js";
import type { ServerAddress } from "./resolve-server.js";
import type { Session } from "./session.js";

/** How long a step waits for a newer list when there is an older one. */
const REFRESH_MILLISECONDS = 10_000;
/** A remote server can change its list, or be replaced, with no way to tell us. */
const REMOTE_LIST_MILLISECONDS = 60_000;

export interface ConnectionOptions {
  connectTimeoutSeconds: number;
  idleSeconds: number;
  secrets: Secrets;
}

/** A lasting handle on one server. It opens a new session when one has ended, and remembers the last list of tools. */
export class Connection {
  #tools: ListedTool[] | undefined;
  #listedAt = 0;
  #isStale = false;
  #refreshing: Promise<void> | undefined;
  #current: Session | undefined;
  #opening: Promise<Session> | undefined;
  /** Every session that is not yet closed, with the number of its running calls. */
  readonly #sessions = new Map<Session, number>();
  readonly #occupants = new WeakMap<Session, Occupant>();
  /** The calls and listings under way, including those that still wait for a session. */
  #requests = 0;
  #usedAt = 0;
  #idleTimer: NodeJS.Timeout | undefined;
  readonly #closing = new AbortController();

  constructor(
    private readonly address: ServerAddress,
    public options: ConnectionOptions,
    private readonly capacity: Capacity,
  ) {}

  get isDisconnected(): boolean {
    return this.#sessions.size === 0 && !this.#opening;
  }

  /** Returns the same array until the list changes. It never restarts an idle server. */
  tools(): Promise<ListedTool[]> {
    return this.#inUse(() => this.#list());
  }

  call(tool: string, args: Record<string, unknown>, requester: Requester): Promise<CallResult> {
    return this.#inUse(() => this.#call(tool, args, requester));
  }

  /** Keeps the server from being evicted while the work runs. */
  async #inUse<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#requests++;
    try {
      return await work();
    } finally {
      this.#requests--;
      this.#usedAt = performance.now();
      this.capacity.makeRoom();
    }
  }

  async #list(): Promise<ListedTool[]> {
    if (!this.#tools) await this.#session();
    const isOld = this.address.kind !== "stdio" && Date.now() - this.#listedAt > REMOTE_LIST_MILLISECONDS;
    // A refresh that is under way may have begun before the change.
    await this.#refreshing;
    if (this.#current && (this.#isStale || isOld)) {
      this.#refreshing ??= this.#refresh(this.#current).finally(() => {
        this.#refreshing = undefined;
      });
    }
    await this.#refreshing;
    return this.#tools ?? [];
  }

  async #call(tool: string, args: Record<string, unknown>, requester: Requester): Promise<CallResult> {
    try {
      return await this.#callOnce(tool, args, requester);
    } catch (error) {
      if (!(error instanceof ConnectionLost) || (error.mayHaveRun && !requester.isRepeatable)) throw error;
      if (this.#closing.signal.aborted) throw error;
      return this.#callOnce(tool, args, requester);
    }
  }

  /** Ends the session once its calls have. A later call opens another. */
  disconnect(): void {
    const session = this.#current;
    this.#current = undefined;
    clearTimeout(this.#idleTimer);
    if (session) this.#closeWhenUnused(session);
  }

  async close(): Promise<void> {
    this.#closing.abort(new SkillgateError("it was closed"));
    await Promise.allSettled([this.#opening]);
    this.disconnect();
    await Promise.allSettled([...this.#sessions.keys()].map((session) => session.close()));
  }

  async #callOnce(tool: string, args: Record<string, unknown>, requester: Requester): Promise<CallResult> {
    const session = await this.#session();
    requester.signal.throwIfAborted();
    this.#countCalls(session, 1);
    try {
      const result = await session.call(tool, args, requester);
      this.#isStale ||= session.mayAnnounceLate || result.isError;
      return result;
    } catch (error) {
      // The tool may be gone, or the server stuck: the next step finds out.
      this.#isStale = true;
      throw error;
    } finally {
      this.#countCalls(session, -1);
      this.#closeWhenUnused(session);
    }
  }

  /** Returns the open session. If there is none, concurrent callers share one new session. */
  async #session(): Promise<Session> {
    this.#closing.signal.throwIfAborted();
    if (this.#current?.isUsable) return this.#current;
    this.#opening ??= this.#open().finally(() => {
      this.#opening = undefined;
    });
    return this.#opening;
  }

  async #open(): Promise<Session> {
    this.disconnect();
    const { connectTimeoutSeconds, secrets } = this.options;
    const { Session } = await import("./session.js");
    const session = new Session(this.address, secrets, () => {
      this.#isStale = true;
    });
    // The old server may hold a port or a lock that the new one needs.
    await Promise.allSettled([...this.#sessions].map(([old, calls]) => calls === 0 && old.close()));
    this.#closing.signal.throwIfAborted();
    const occupant: Occupant = {
      idleSince: () => (this.#requests === 0 && session === this.#current ? this.#usedAt : undefined),
      evict: () => this.disconnect(),
    };
    await this.capacity.enter(occupant, connectTimeoutSeconds, this.#closing.signal);
    this.#occupants.set(session, occupant);
    const stop = new AbortController();
    const onClose = (): void => stop.abort(this.#closing.signal.reason);
    const timedOut = `it timed out, with no answer in ${connectTimeoutSeconds} s (connectTimeoutSeconds)`;
    const timer = setTimeout(() => stop.abort(new SkillgateError(timedOut)), connectTimeoutSeconds * 1000);
    this.#closing.signal.addEventListener("abort", onClose);
    try {
      this.#closing.signal.throwIfAborted();
      this.#isStale = false;
      this.#setTools(await session.open(stop.signal));
    } catch (error) {
      this.capacity.leave(occupant);
      throw error;
    } finally {
      clearTimeout(timer);
      this.#closing.signal.removeEventListener("abort", onClose);
    }
    this.#current = session;
    this.#sessions.set(session, 0);
    this.#closeWhenUnused(session);
    // A refresh may have stopped waiting for this session, which is then idle from the start.
    this.capacity.makeRoom();
    return session;
  }

  /** Never fails: the last list stays in use, and the next call reports what is wrong with the server. */
  async #refresh(session: Session): Promise<void> {
    this.#isStale = false;
    this.#listedAt = Date.now();
    const signal = AbortSignal.timeout(
      Math.min(REFRESH_MILLISECONDS, Math.ceil(this.options.connectTimeoutSeconds * 1000)),
    );
    const deadline = new Promise((resolve) => signal.addEventListener("abort", resolve));
    try {
      this.#setTools(await session.list(signal));
    } catch {
      // A server that is slow because it is working on a call is not stuck.
      if (signal.aborted && this.#sessions.get(session)) return;
      session.isUsable = false;
      await Promise.race([Promise.allSettled([this.#session()]), deadline]);
    }
  }

  #setTools(tools: ListedTool[]): void {
    this.#listedAt = Date.now();
    if (!isDeepStrictEqual(tools, this.#tools)) this.#tools = tools;
  }

  #countCalls(session: Session, change: number): void {
    this.#sessions.set(session, (this.#sessions.get(session) ?? 0) + change);
  }

  /**
   * Once a session has no calls left, closes it if it was replaced, or else starts its idle timer.
   * Closing a failed session any earlier would hide that its other calls never ran.
   */
  #closeWhenUnused(session: Session): void {
    if (this.#sessions.get(session) !== 0) return;
    if (session !== this.#current) {
      void Promise.allSettled([session.close()]).then(() => {
        this.#sessions.delete(session);
        this.capacity.leave(this.#occupants.get(session) as Occupant);
      });
      return;
    }
    clearTimeout(this.#idleTimer);
    const disconnectIfIdle = (): void => void (this.#sessions.get(session) || this.disconnect());
    this.#idleTimer = setTimeout(disconnectIfIdle, this.options.idleSeconds * 1000).unref();
  }
}
