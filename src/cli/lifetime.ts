import { constants } from "node:os";

/** Runs `work`, then closes the resource. A signal aborts the work first, so that no server is left behind. */
export async function withResource<Resource extends { close(): Promise<void> }>(
  resource: Resource,
  work: (resource: Resource, signal: AbortSignal) => Promise<void>,
  signals: NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGHUP"],
): Promise<void> {
  const cancel = new AbortController();
  const stop = async (signal: NodeJS.Signals): Promise<void> => {
    // A second signal does not wait for the clean-up.
    if (!cancel.signal.aborted) {
      cancel.abort();
      await resource.close();
    }
    process.exit(128 + constants.signals[signal]);
  };
  // This is `on` and not `once`: node-llama-cpp's own listener ends the process if it finds that it is the only one
  // left.
  for (const signal of signals) process.on(signal, stop);
  try {
    await work(resource, cancel.signal);
  } catch (error) {
    if (!cancel.signal.aborted) throw error;
  } finally {
    if (!cancel.signal.aborted) await resource.close();
  }
}
