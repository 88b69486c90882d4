import { SkillgateError } from "../util/errors.js";

/** A live server or session, as the limit sees it. */
export interface Occupant {
  /** When it was last used, or undefined while it is in use. */
  idleSince(): number | undefined;
  /** Starts to close it. Its place is free once `leave` is called. */
  evict(): void;
}

/** Bounds the number of live servers. A new one takes the place of the longest idle, or waits while all are in use. */
export class Capacity {
  readonly #live = new Set<Occupant>();
  readonly #evicted = new Set<Occupant>();
  /** In order of arrival, each with the function that lets it in. */
  readonly #waiting = new Map<Occupant, () => void>();

  /** @param setting The name of the setting that raises the limit. */
  constructor(
    private readonly limit: number,
    private readonly setting: string,
  ) {}

  /** Resolves once the occupant has a place. */
  enter(occupant: Occupant, seconds: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const stopWaiting = (): void => {
        clearTimeout(timer);
        signal.removeEventListener("abort", giveUp);
        this.#waiting.delete(occupant);
      };
      const giveUp = (): void => {
        stopWaiting();
        const busy = `it could not start, as the limit of ${this.limit} in use held for ${seconds} s (${this.setting})`;
        reject(signal.aborted ? signal.reason : new SkillgateError(busy));
      };
      const timer = setTimeout(giveUp, seconds * 1000);
      signal.addEventListener("abort", giveUp);
      this.#waiting.set(occupant, () => {
        stopWaiting();
        resolve();
      });
      this.makeRoom();
    });
  }

  leave(occupant: Occupant): void {
    this.#live.delete(occupant);
    this.#evicted.delete(occupant);
    this.makeRoom();
  }

  /** Lets in those who wait, and evicts as many idle occupants as the rest need. Call it when one becomes idle. */
  makeRoom(): void {
    for (const [occupant, admit] of this.#waiting) {
      if (this.#live.size >= this.limit) break;
      this.#live.add(occupant);
      admit();
    }
    const needed = this.#waiting.size - this.#evicted.size;
    if (needed <= 0) return;
    const idle = [...this.#live].filter((each) => !this.#evicted.has(each) && each.idleSince() !== undefined);
    for (const occupant of idle.sort((a, b) => Number(a.idleSince()) - Number(b.idleSince())).slice(0, needed)) {
      this.#evicted.add(occupant);
      occupant.evict();
    }
  }
}
