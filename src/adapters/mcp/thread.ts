import { randomUUID } from "node:crypto";
import { AIMessage, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { ReducedValue } from "@langchain/langgraph";
import { credentialsKey } from "../../config/caller.js";
import { marksOf } from "../../context/message-metadata.js";
import { createStep, type Step } from "../../context/step.js";
import type { User } from "../../http/authenticate.js";
import { type Binding, currentBinding } from "../../thread/binding.js";
import { skillFields, type ThreadUpdate } from "../../thread/state.js";
import type { Progress } from "../../tools/pipeline/pending-call.js";
import { cleanStartKey } from "../../tools/pipeline/started-calls.js";
import type { Toolbox } from "../../tools/sources/skill-code.js";
import type { ToolCall, ToolResult } from "../../tools/tool.js";
import { skillsNode } from "../graph/skills-node.js";
import { toolsNode } from "../graph/tools-node.js";
import { ownTools } from "./own-tools.js";

/** A client does not say where its user's turns begin, so a rest of this length starts a new trace. */
const TURN_GAP_MILLISECONDS = 60_000;

/** One client's state, and the graph's `skills` and `tools` nodes over it. The client takes the model's place. */
export class Thread {
  readonly id = `mcp-${randomUUID()}`;
  /** As the user's latest request gave them. */
  credentials: Record<string, string> = {};
  /** What the `skills` node had to say, until the client is told. */
  readonly notes = new Set<string>();
  #state: Record<string, unknown> = {};
  /** Order rules and eviction read the history. They need only the latest success of each kind, without its text. */
  readonly #history = new Map<string, BaseMessage[]>();
  #turn = randomUUID();
  #lastCallAt: number | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  /** @param user Absent over stdio, where the client's user is the operator. */
  constructor(
    private readonly toolbox: Toolbox,
    readonly user?: User,
  ) {}

  step(messages: BaseMessage[] = [new AIMessage("")], signal?: AbortSignal, request = ""): Step {
    const configurable = {
      thread_id: this.id,
      user_id: "local",
      langgraph_auth_user: this.user,
      [credentialsKey]: () => this.credentials,
      // The state dies with the process, so no call is ever a replay.
      [cleanStartKey]: true,
    };
    const history = [...[...this.#history.values()].flat(), new HumanMessage({ id: this.#turn, content: request })];
    const hasSkills = (this.#state.loadedSkills as string[] | undefined)?.length;
    const tools = ownTools(this.toolbox.config.settings, hasSkills ? (this.user ? "remote" : "local") : undefined);
    const state = { ...this.#state, messages: [...history, ...messages] };
    return createStep(this.toolbox, tools, state, { configurable, signal });
  }

  /** Runs the `skills` node. With a `request` it also makes the loads that open a turn: `always` skills and `/name`. */
  settle(request?: string): Promise<Binding> {
    return this.#inOrder(async () => {
      if (request !== undefined) await this.#runSkillsNode(this.step([], undefined, request));
      await this.#runSkillsNode(this.step());
      return currentBinding(this.step());
    });
  }

  /** Before a call, or a load by the user, which always opens a turn. */
  async begin(client: string, command?: string): Promise<Binding> {
    const restedFor = Date.now() - (this.#lastCallAt ?? 0);
    const isNewTurn = command !== undefined || restedFor > TURN_GAP_MILLISECONDS;
    if (isNewTurn && this.#lastCallAt) this.#turn = randomUUID();
    this.#lastCallAt = Date.now();
    if (isNewTurn) this.step().emit({ type: "turn_started", request: command ?? `(MCP client ${client})` });
    return this.settle(isNewTurn ? (command ?? "") : undefined);
  }

  /** Runs the `tools` node. A call that waits for a person gives its progress, with which it can be run again. */
  async run(call: ToolCall, signal: AbortSignal, progress?: Progress): Promise<ToolResult | Progress> {
    const reply = new AIMessage({ content: "", tool_calls: [{ ...call, args: {} }] });
    const step = this.step([reply], signal);
    // Paused calls stay out of the state, where the `skills` node would take them for abandoned.
    step.state.waiting = progress ? { [call.id]: progress } : {};
    // A client's requests are independent, so none is queued behind another.
    step.branch += call.id;
    const { update, results } = await toolsNode(step, [call]);
    const { messages: [message] = [], waiting, ...changes } = update;
    this.#lastCallAt = Date.now();
    await this.#inOrder(async () => this.#apply(step, changes));
    if (message && results[0]?.ok) {
      const { ran, loaded, isStale } = marksOf(message);
      const skillgate = { ran, loaded, isStale };
      const key = JSON.stringify([call.name, skillgate]);
      const answer = { tool_call_id: call.id, name: call.name, content: "", additional_kwargs: { skillgate } };
      this.#history.delete(key);
      this.#history.set(key, [reply, new ToolMessage(answer)]);
    }
    return results[0] ?? (waiting?.[call.id] as Progress);
  }

  async #runSkillsNode(step: Step): Promise<void> {
    // A client that only lists the tools has had no turn.
    const { emit } = step;
    step.emit = (event, options) => event.type !== "turn_started" && emit(event, options);
    const { messages = [], ...changes } = await skillsNode(step);
    for (const note of messages.flatMap((message) => marksOf(message).notes ?? [])) this.notes.add(note);
    this.#apply(step, changes);
  }

  /** As the graph does: through each field's reducer, if it has one. */
  #apply(step: Step, changes: ThreadUpdate): void {
    const current: Record<string, unknown> = { ...step.state, ...this.#state };
    for (const [key, change] of Object.entries(changes)) {
      const field: unknown = skillFields[key as keyof typeof skillFields];
      this.#state[key] = ReducedValue.isInstance(field) ? field.reducer(current[key], change) : change;
    }
  }

  /** Calls run side by side, but one change of state ends before the next begins. */
  #inOrder<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#queue.then(work, work);
    this.#queue = result;
    return result;
  }
}
