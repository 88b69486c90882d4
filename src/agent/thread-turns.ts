import { setTimeout } from "node:timers/promises";
import { SkillgateError } from "../errors.js";
import type { Release } from "../file-lock.js";

const longestWaitSeconds = 30;
const pollMilliseconds = 25;

/** Lets one run at a time write to a thread: two would each continue from the same checkpoint, and one turn be lost. */
export class ThreadTurns {
  readonly #busy = new Set<string>();

  constructor(private readonly lockAcrossProcesses: (thread: string) => Release | undefined = () => () => {}) {}

  async take(thread: string, signal?: AbortSignal): Promise<Release> {
    const giveUpAt = Date.now() + longestWaitSeconds * 1000;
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
      await setTimeout(pollMilliseconds * (1 + Math.random()), undefined, { signal });
    }
    throw new SkillgateError(
      `The thread ${thread} is busy with another run, so nothing was sent. Try again when that ends.`,
    );
  }
}
