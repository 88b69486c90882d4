import { SkillgateError } from "../../util/errors.js";

const STALL_SECONDS = 60;

/** Runs a download whose signal also aborts when it goes too long without calling `onActivity`. */
export async function abortIfStalled<T>(
  signal: AbortSignal | undefined,
  download: (signal: AbortSignal, onActivity: () => void) => Promise<T>,
): Promise<T> {
  const stalled = new AbortController();
  const timer = setTimeout(
    () => stalled.abort(new SkillgateError(`the download stood still for ${STALL_SECONDS} s`)),
    STALL_SECONDS * 1000,
  );
  try {
    return await download(signal ? AbortSignal.any([signal, stalled.signal]) : stalled.signal, () => timer.refresh());
  } finally {
    clearTimeout(timer);
  }
}
