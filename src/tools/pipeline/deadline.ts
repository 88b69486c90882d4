import { setMaxListeners } from "node:events";
import { raceWithSignal } from "@langchain/core/runnables";
import { OutcomeUnknown } from "./call-errors.js";

/** Runs `work` with a signal that aborts at the deadline, on `cancel` or on a failure, and stops waiting for it then. */
export async function withDeadline<T>(
  seconds: number,
  cancel: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  cancel?.throwIfAborted();
  const stop = new AbortController();
  // Each parallel call listens, which is no leak.
  setMaxListeners(0, stop.signal, ...(cancel ? [cancel] : []));
  const onCancel = (): void => stop.abort(cancel?.reason);
  const timer = setTimeout(() => stop.abort(new OutcomeUnknown(`Timed out after ${seconds} s.`)), seconds * 1000);
  cancel?.addEventListener("abort", onCancel);
  try {
    return await raceWithSignal(work(stop.signal), stop.signal);
  } catch (error) {
    stop.abort(error);
    throw stop.signal.reason;
  } finally {
    clearTimeout(timer);
    cancel?.removeEventListener("abort", onCancel);
  }
}
