import { randomUUID } from "node:crypto";
import { callerOf, credentialsKey } from "../../config/caller.js";
import type { User } from "../../http/authenticate.js";
import type { CallOptions, CallOutcome } from "../../thread/calls.js";
import { type Activity, applyUpdate, readState } from "../../thread/state.js";
import { type ThreadOptions, type ThreadServices, ThreadSkills } from "../../thread/thread-skills.js";
import type { PendingCall } from "../../tools/pipeline/pending-call.js";
import type { Binding, ToolCall, ToolSource } from "../../tools/tool.js";
import { clientTools } from "./own-tools.js";

/** A client does not say where its user's turns begin, so a pause of this length starts a new trace. */
const TURN_GAP_MILLISECONDS = 60_000;
/** Claude Code cuts a tool's description at 2,048 characters, and the list follows `load_skill`'s own words there. */
const MAX_LISTING_CHARACTERS = 1800;

/** Keeps one client's thread in memory. The client takes the model's place. */
export class ClientThread {
  readonly #id = `mcp-${randomUUID()}`;
  /** As the user's latest request gave them. */
  credentials: Record<string, string> = {};
  /** What the model must be told, until the client has been. */
  readonly notes = new Set<string>();
  readonly #toolSource: ToolSource;
  #state = readState();
  /** Only the latest of each kind of activity counts, so a long session does not grow. */
  readonly #history = new Map<string, Activity>();
  #turn = randomUUID();
  #lastCallAt: number | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  /** @param user Absent over stdio, where the client's user is the operator. */
  constructor(
    private readonly services: ThreadServices,
    readonly user?: User,
  ) {
    this.#toolSource = clientTools(services.config, { isLocal: !user });
  }

  /** The thread as it is now. */
  open(options: Partial<ThreadOptions> = {}): ThreadSkills {
    return new ThreadSkills(this.services, {
      id: this.#id,
      turn: this.#turn,
      isNamespacePerCall: true,
      caller: callerOf({ langgraph_auth_user: this.user, [credentialsKey]: () => this.credentials }),
      userId: this.user?.identity ?? "local",
      state: this.#state,
      history: () => [...this.#history.values()],
      toolSource: this.#toolSource,
      maxListingCharacters: MAX_LISTING_CHARACTERS,
      // The state dies with the process, so no call is ever a replay.
      isCleanStart: true,
      ...options,
    });
  }

  /** Rebuilds the tool list. With a `request` it also makes the loads that open a turn: `always` skills and `/name`. */
  prepare(request?: string): Promise<Binding> {
    return this.#inOrder(async () => {
      const { update, binding, notes } = await this.open().prepare(request);
      this.#state = applyUpdate(this.#state, update);
      for (const note of notes) this.notes.add(note);
      return binding;
    });
  }

  /** Runs before a call, and for a load by the user, which always opens a turn. */
  begin(client: string, command?: string): Promise<Binding> {
    const isNewTurn = command !== undefined || Date.now() - (this.#lastCallAt ?? 0) > TURN_GAP_MILLISECONDS;
    if (isNewTurn && this.#lastCallAt) this.#turn = randomUUID();
    this.#lastCallAt = Date.now();
    if (isNewTurn) this.open().emit({ type: "turn_started", request: command ?? `(MCP client ${client})` });
    return this.prepare(isNewTurn ? (command ?? "") : undefined);
  }

  async call(
    call: ToolCall,
    { signal, pending, decide }: CallOptions & { signal: AbortSignal; pending?: PendingCall },
  ): Promise<CallOutcome> {
    // A client's requests are independent, so each has a namespace of its own and waits for no other.
    const thread = this.open({ signal, namespace: call.id }).with({ waiting: { [call.id]: pending ?? null } });
    const outcome = await thread.call(call, { decide });
    this.#lastCallAt = Date.now();
    if ("pending" in outcome || !outcome.result.ok) return outcome;

    const { result, innerTools } = outcome;
    await this.#inOrder(async () => {
      this.#state = applyUpdate(this.#state, { loadedSkills: { load: result.load, unload: result.unload } });
    });
    const activity = {
      loadedSkills: result.load ?? [],
      calledTools: [call.name, ...innerTools],
      succeededTools: result.isStale ? innerTools : [call.name, ...innerTools],
      isRedacted: result.isRedacted,
    };
    const kind = JSON.stringify(activity);
    this.#history.delete(kind);
    this.#history.set(kind, activity);
    return outcome;
  }

  /** Calls run side by side, but one change of state ends before the next begins. */
  #inOrder<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#queue.then(work, work);
    this.#queue = result;
    return result;
  }
}
