import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { CompiledStateGraph, getConfig } from "@langchain/langgraph";
import { SkillgateError } from "../../util/errors.js";
import type { Release } from "../../util/file-lock.js";
import type { AgentGraph } from "./build-graph.js";

const MAX_WAIT_SECONDS = 30;
const POLL_MILLISECONDS = 25;

type Compiled = ReturnType<AgentGraph["compile"]>;

/**
 * A compiled graph whose every run has a thread, holds that thread's lock, and stores each step before the next begins.
 *
 * LangGraph has no public hook around a whole run: `stream` is bypassed by `transform` and `withRetry`, and after a cancel
 * it ends before the run's last writes do. So this overrides `_streamIterator`, which every way of running passes.
 * The tests of "every way to run the graph" fail if that changes.
 */
export class GuardedGraph extends (CompiledStateGraph as unknown as new (fields: object) => Compiled) {
  protected readonly locks: ThreadLocks;

  constructor(fields: { locks: ThreadLocks }) {
    super(fields);
    this.locks = fields.locks;
  }

  override async *_streamIterator(...[input, options]: Parameters<Compiled["_streamIterator"]>): AsyncGenerator<never> {
    const outer = getConfig()?.configurable;
    const given = options?.configurable?.thread_id ?? this.config?.configurable?.thread_id ?? outer?.thread_id;
    // A call that names no thread gets a new one.
    const configurable = { ...options?.configurable, thread_id: given ?? randomUUID() };
    // As a subgraph, it runs within its parent's turn.
    const isOwnRun = given && this.checkpointer && given !== outer?.thread_id;
    const release = isOwnRun ? await this.locks.take(String(given), options?.signal) : undefined;
    // Each step is stored before the next begins, so that a call runs only once the store says that it may have.
    const durability = options?.durability ?? (options?.checkpointDuring === undefined ? "sync" : undefined);
    // A subgraph would inherit its parent's limit, which by default allows only eight model calls.
    const isNested = Boolean(options?.configurable?.checkpoint_ns);
    const recursionLimit = isNested
      ? Math.max(options?.recursionLimit ?? 0, this.config?.recursionLimit ?? 0)
      : options?.recursionLimit;
    const run = super._streamIterator(input, {
      ...options,
      configurable,
      durability,
      recursionLimit,
    }) as AsyncGenerator<never>;
    // A caller who cancels may never read the stream again.
    const end = (): void => void Promise.allSettled([run.return(undefined)]).then(release);
    options?.signal?.addEventListener("abort", end);
    try {
      yield* run;
      options?.signal?.throwIfAborted();
    } finally {
      options?.signal?.removeEventListener("abort", end);
      release?.();
    }
  }
}

/** Lets one run at a time write to a thread: two would each continue from the same checkpoint, and one turn be lost. */
export class ThreadLocks {
  readonly #busy = new Set<string>();

  constructor(private readonly lockAcrossProcesses: (thread: string) => Release | undefined = () => () => {}) {}

  async take(thread: string, signal?: AbortSignal): Promise<Release> {
    const giveUpAt = Date.now() + MAX_WAIT_SECONDS * 1000;
    while (Date.now() < giveUpAt) {
      const unlock = this.#busy.has(thread) ? undefined : this.lockAcrossProcesses(thread);
      if (unlock) {
        this.#busy.add(thread);
        let isHeld = true;
        return () => {
          if (!isHeld) return;
          isHeld = false;
          this.#busy.delete(thread);
          unlock();
        };
      }
      await setTimeout(POLL_MILLISECONDS * (1 + Math.random()), undefined, { signal });
    }
    throw new SkillgateError(
      `The thread ${thread} is busy with another run, so nothing was sent. Try again when that ends.`,
    );
  }
}
