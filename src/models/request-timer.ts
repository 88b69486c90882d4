import { raceWithSignal } from "@langchain/core/runnables";
import type { Settings } from "../config/settings.js";
import { BrokenReply } from "./retry.js";

/** Aborts a request when the caller cancels, or when the provider has sent no output for too long. */
export class RequestTimer {
  readonly #stop = new AbortController();
  readonly signal: AbortSignal = this.#stop.signal;
  readonly #onCancel = (): void => this.#stop.abort(this.cancel?.reason);
  #outputTimer: NodeJS.Timeout;
  #silenceTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly cancel: AbortSignal | undefined,
    private readonly settings: Settings,
  ) {
    // Not AbortSignal.any: Node keeps such a signal alive for as long as it has a listener.
    if (cancel?.aborted) this.#onCancel();
    cancel?.addEventListener("abort", this.#onCancel);
    this.#outputTimer = this.#abortAfter(settings.modelTimeoutSeconds);
  }

  /** From the first output on, silence is a stall. Keep-alives put that off, but not for ever. */
  noteOutput(): void {
    if (this.#silenceTimer) {
      this.#outputTimer.refresh();
      return;
    }
    const { modelStallSeconds, modelTimeoutSeconds } = this.settings;
    clearTimeout(this.#outputTimer);
    this.#outputTimer = this.#abortAfter(2 * Math.max(modelStallSeconds, modelTimeoutSeconds));
    this.#silenceTimer = this.#abortAfter(modelStallSeconds);
  }

  noteBytes(): void {
    this.#silenceTimer?.refresh();
  }

  async wait<T>(work: Promise<T>): Promise<T> {
    try {
      return await raceWithSignal(work, this.signal);
    } catch (error) {
      throw this.#stop.signal.reason ?? error;
    }
  }

  /** All attempts of a step share its signal, and Node warns of more than ten listeners. */
  dispose(): void {
    this.cancel?.removeEventListener("abort", this.#onCancel);
    clearTimeout(this.#outputTimer);
    clearTimeout(this.#silenceTimer);
  }

  #abortAfter(seconds: number): NodeJS.Timeout {
    const abort = (): void => this.#stop.abort(new BrokenReply(`No output for ${seconds} s.`));
    return setTimeout(abort, Math.min(seconds * 1000, 2 ** 31 - 1)).unref();
  }
}
