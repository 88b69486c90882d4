import { setMaxListeners } from "node:events";
import { raceWithSignal } from "@langchain/core/runnables";
import { OutcomeUnknown } from "./call-errors.js";

/**
 * Runs `work` with a signal that aborts at the deadline, on `cancel` or on a failure, and stops waiting for it then.
 * `extend` restarts the `seconds`, but never past `ceilingSeconds` from the start.
 */
export async function withDeadline<T>(
  seconds: number,
  cancel: AbortSignal | undefined,
  work: (signal: AbortSignal, extend: () => void) => Promise<T>,
  ceilingSeconds = seconds,
): Promise<T> {
  cancel?.throwIfAborted();
  const stop = new AbortController();
  // Each parallel call listens, which is no leak.
  setMaxListeners(0, stop.signal, ...(cancel ? [cancel] : []));
  const onCancel = (): void => stop.abort(cancel?.reason);
  const timeOut = (after: number, message: string): NodeJS.Timeout =>
    setTimeout(() => stop.abort(new OutcomeUnknown(message)), after * 1000);
  const timer = timeOut(seconds, `Timed out after ${seconds} s.`);
  const longest = Math.max(seconds, ceilingSeconds);
  const ceiling = timeOut(
    longest,
    `Timed out after ${longest} s, although it reported progress (toolProgressSeconds).`,
  );
  cancel?.addEventListener("abort", onCancel);
  try {
    return await raceWithSignal(
      work(stop.signal, () => timer.refresh()),
      stop.signal,
    );
  } catch (error) {
    stop.abort(error);
    throw stop.signal.reason;
  } finally {
    clearTimeout(timer);
    clearTimeout(ceiling);
    cancel?.removeEventListener("abort", onCancel);
  }
}
