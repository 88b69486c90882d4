import { setTimeout } from "node:timers/promises";
import { SkillgateError } from "../../util/errors.js";
import type { Release } from "../../util/file-lock.js";

const MAX_WAIT_SECONDS = 30;
const POLL_MILLISECONDS = 25;

/** Lets one run at a time write to a thread: two would each continue from the same checkpoint, and one turn be lost. */
export class ThreadTurns {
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
