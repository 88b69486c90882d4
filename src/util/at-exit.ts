import { messageOf } from "./errors.js";

const pending = new Set<() => void>();

function runPending(): void {
  for (const cleanUp of pending) {
    try {
      cleanUp();
    } catch (error) {
      console.error(`Could not clean up at exit: ${messageOf(error)}`);
    }
  }
}

/** Ctrl-C exits without waiting for `finally` blocks. Gives the function that withdraws the clean-up. */
export function atExit(cleanUp: () => void): () => void {
  if (pending.size === 0) process.on("exit", runPending);
  pending.add(cleanUp);
  return () => {
    pending.delete(cleanUp);
    if (pending.size === 0) process.off("exit", runPending);
  };
}
