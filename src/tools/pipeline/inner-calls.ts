import { setTimeout } from "node:timers/promises";
import { SkillgateError } from "../../util/errors.js";
import { fingerprintOf } from "../../util/fingerprint.js";
import type { CallScope, ToolArguments, ToolCall, ToolResult } from "../tool.js";
import { endsCall, interruptedCall } from "./call-errors.js";
import { type CallIdentity, type CallStep, identify, Paused } from "./pending-call.js";

type CallTool = (call: ToolCall, scope: CallScope) => Promise<ToolResult>;

const MAX_DEPTH = 8;
const MAX_CALLS = 1000;
// Calls that a tool starts together arrive as separate messages; this lets a pause gather them all.
const GATHER_MILLISECONDS = 30;

/** The calls that one tool makes. Each finished one is recorded, so that a resume repeats none. */
export class InnerCalls {
  /** Rejects once a call has paused and those beside it have finished. */
  readonly paused: Promise<never>;
  #stop!: (reason: unknown) => void;
  #isStopped = false;
  readonly #running = new Set<Promise<unknown>>();
  readonly #used = new Set<string>();
  /** The calls that this tool made before a pause, and that it must therefore make again. */
  readonly #earlier: CallIdentity[];

  constructor(
    private readonly parent: ToolCall,
    private readonly scope: CallScope,
    private readonly callTool: CallTool,
  ) {
    const { steps, answers } = scope.pending;
    this.#earlier = [
      ...steps.filter(({ isRepeatable }) => !isRepeatable),
      ...answers.filter(({ kind }) => kind !== "input"),
    ].filter(({ callers }) => callers.at(-1) === parent.id);
    this.paused = new Promise((_resolve, reject) => {
      this.#stop = reject;
    });
  }

  /** After a pause this never settles, so the tool's own code cannot mistake the pause for a failure. */
  call(name: string, args: ToolArguments, signal: AbortSignal | undefined): Promise<ToolResult> {
    const never = new Promise<never>(() => {});
    if (this.#isStopped) return never;
    const running = this.run(name, args, signal);
    this.#running.add(running);
    return running
      .finally(() => this.#running.delete(running))
      .catch((error) => {
        if (!endsCall(error) && !signal?.aborted) throw error;
        void this.#stopWhenQuiet(error);
        return never;
      });
  }

  /** Like `call`, but a pause is thrown. */
  async run(name: string, args: ToolArguments, signal: AbortSignal | undefined): Promise<ToolResult> {
    const { callers, pending } = this.scope;
    if (callers.length >= MAX_DEPTH) throw new SkillgateError(`Tools may call each other only ${MAX_DEPTH} deep.`);
    if (this.#used.size >= MAX_CALLS) throw new SkillgateError(`A tool may make only ${MAX_CALLS} calls.`);
    if (name === "load_skill" || name === "unload_skill") throw new SkillgateError(`Only the model can call ${name}.`);
    // The id follows from the arguments, so the same call has the same id after a pause or a restart.
    const stem = `${this.parent.id}/${name}#${fingerprintOf(JSON.stringify(args)).slice(0, 12)}`;
    let id = stem;
    for (let repeat = 2; this.#used.has(id); repeat++) id = `${stem}-${repeat}`;
    this.#used.add(id);
    const finished = pending.steps.find(({ callId }) => callId === id);
    if (finished) return finished;
    await this.#refuseChangedStep(name);

    const scope = { ...this.scope, callers: [...callers, this.parent], signal };
    const { readOnly, idempotent } = this.scope.tools.get(name) ?? {};
    const isRepeatable = readOnly || idempotent;
    const record = (step?: Omit<CallStep, keyof CallIdentity>): void => {
      const others = pending.steps.filter(({ callId }) => callId !== id);
      pending.steps = step ? [...others, { ...identify({ id, name }, scope), ...step }] : others;
    };
    // This record stands if the caller's deadline passes first.
    if (!isRepeatable) record({ ok: false, text: `Error: ${interruptedCall}`, isUnknown: true });
    const result = await this.callTool({ id, name, args }, scope).catch((error) => {
      if (error instanceof Paused) record(undefined);
      throw error;
    });
    const { ok, text, isStale, isRedacted, isUnknown } = result;
    record({ ok, text, isRepeatable, isStale, isRedacted, isUnknown: isUnknown && !isRepeatable });
    return result;
  }

  // Steps are known by their arguments, so one with a time or a random id in them would run twice, or ask for ever.
  async #refuseChangedStep(name: string): Promise<void> {
    const isSkipped = (): boolean => this.#earlier.some((call) => call.name === name && !this.#used.has(call.callId));
    if (!isSkipped()) return;
    await setTimeout(GATHER_MILLISECONDS * 10);
    if (isSkipped())
      throw new SkillgateError(`${name} was called with other arguments before the pause, so it did not run.`);
  }

  async #stopWhenQuiet(reason: unknown): Promise<void> {
    do await Promise.allSettled([...this.#running, setTimeout(GATHER_MILLISECONDS)]);
    while (this.#running.size > 0);
    this.#isStopped = true;
    this.#stop(reason);
  }
}
