// When a call may start: only once, and only after the calls before it. Both records are kept for each branch, which
// is a thread and its namespace in a parent graph.

/** In `configurable`: the server knows that no earlier run of the thread was cut short, so no call is a replay. */
export const cleanStartKey = "__skillgate_clean_start";

/**
 * Tells a call's first start from a replay. The step before a call announces it, and that step is stored before the
 * call runs. Announcements live in memory only, so a stored call that lacks one may have started before a crash.
 */
export class CallStarts {
  readonly #unstarted = new Map<string, Set<string>>();

  announce(branch: string, callIds: string[]): void {
    if (callIds.length) this.#unstarted.set(branch, new Set(callIds));
  }

  /** Counts the call as started, and says whether this is surely its first start. */
  start(branch: string, callId: string): boolean {
    const unstarted = this.#unstarted.get(branch);
    const isFirstStart = unstarted?.delete(callId) ?? false;
    if (unstarted?.size === 0) this.#unstarted.delete(branch);
    return isFirstStart;
  }
}

/** One call's place among the calls of its reply. */
export interface Place {
  /** Settles when the calls before this one have left. It is true if one of them has paused. */
  isBehindPause: Promise<boolean>;
  /** Lets the later calls go on. Only the first use counts. */
  leave(hasPaused: boolean): void;
}

/** Keeps the calls that change things in the order in which the model gave them. */
export class CallQueues {
  /** For each branch of a thread, what the next call to join must wait for. */
  readonly #tails = new Map<string, Promise<boolean>>();

  join(branch: string): Place {
    const isBehindPause = this.#tails.get(branch) ?? Promise.resolve(false);
    let leave!: Place["leave"];
    const hasPaused = new Promise<boolean>((resolve) => {
      leave = resolve;
    });
    const tail = Promise.all([isBehindPause, hasPaused]).then((pauses) => {
      if (this.#tails.get(branch) === tail) this.#tails.delete(branch);
      return pauses.includes(true);
    });
    this.#tails.set(branch, tail);
    return { isBehindPause, leave };
  }
}
