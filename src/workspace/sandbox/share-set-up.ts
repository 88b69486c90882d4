const shared = new Map<string, { users: number; undo: () => void }>();

/** Runs `setUp` for the first user of a key only. Each user gets a function to leave with, and the last undoes it. */
export function shareSetUp(key: string, setUp: () => () => void): () => void {
  const entry = shared.get(key) ?? { users: 0, undo: setUp() };
  shared.set(key, entry);
  entry.users++;
  return () => {
    if (--entry.users > 0) return;
    shared.delete(key);
    entry.undo();
  };
}
