import { raceWithSignal } from "@langchain/core/runnables";
import { SkillgateError } from "../errors.js";

/** Runs `work` with a signal that aborts at the deadline or on `cancel`, and stops waiting for it then. */
export async function withDeadline<T>(
  seconds: number,
  cancel: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  cancel?.throwIfAborted();
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new SkillgateError(`No answer within ${seconds} s.`)), seconds * 1000);
  const signal = cancel ? AbortSignal.any([cancel, deadline.signal]) : deadline.signal;
  try {
    return await raceWithSignal(work(signal), signal);
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    clearTimeout(timer);
  }
}
