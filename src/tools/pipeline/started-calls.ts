/**
 * Tells a call's first run from a replay. The step before a call issues a ticket, and the call spends it. Tickets
 * live in memory only, so after a crash or a cancel there is none.
 */
export class Tickets {
  readonly #unspent = new Map<string, Set<string>>();

  issue(branch: string, callIds: string[]): void {
    if (callIds.length) this.#unspent.set(branch, new Set(callIds));
  }

  spend(branch: string, callId: string): boolean {
    const tickets = this.#unspent.get(branch);
    const isFirstRun = tickets?.delete(callId) ?? false;
    if (tickets?.size === 0) this.#unspent.delete(branch);
    return isFirstRun;
  }
}

/** In `configurable`: the server knows that no earlier run was cut short, so a call needs no ticket from this process. */
export const cleanStartKey = "__skillgate_clean_start";
