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

/** Runs `cleanUp` when the process exits, since Ctrl-C skips `finally` blocks. Returns a function that cancels it. */
export function atExit(cleanUp: () => void): () => void {
  if (pending.size === 0) process.on("exit", runPending);
  pending.add(cleanUp);
  return () => {
    pending.delete(cleanUp);
    if (pending.size === 0) process.off("exit", runPending);
  };
}
