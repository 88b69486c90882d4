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
