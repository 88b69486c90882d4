import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { LlamaContextSequence, Token } from "node-llama-cpp";
import { atExit } from "../../util/at-exit.js";

/** Reading fewer tokens than this again is as quick as saving and restoring them. */
const MIN_SAVED_TOKENS = 32;
const MAX_CACHE_BYTES = 2e9;
const MAX_SNAPSHOTS = 32;
/** Batches are small enough that a cancellation takes effect within seconds on a CPU. */
const BATCH_TOKENS = 128;

interface Snapshot {
  tokens: Token[];
  path: string;
  bytes: number;
}

/**
 * Keeps what the model has read. The context holds one prompt at a time, so before a different prompt displaces it,
 * its state is saved to a file. A later prompt resumes from whichever state shares the longest start with it.
 */
export class PromptCache {
  /** The least recently used comes first. */
  #snapshots: Snapshot[] = [];
  #folder: { path: string; remove(): void } | undefined;
  #savedCount = 0;

  constructor(
    private readonly sequence: LlamaContextSequence,
    private readonly parentFolder: string,
  ) {}

  /** Brings the context to the end of `tokens`, and returns how many of them it did not have to read. */
  async read(tokens: Token[], signal: AbortSignal): Promise<number> {
    const { sequence } = this;
    const current = sequence.contextTokens;
    const inContext = sharedLength(current, tokens);
    const [best] = this.#snapshots.toSorted((a, b) => sharedLength(b.tokens, tokens) - sharedLength(a.tokens, tokens));
    const better = best && sharedLength(best.tokens, tokens) >= inContext + MIN_SAVED_TOKENS ? best : undefined;
    // The cache only saves time. If the disk is full or a file is gone, the prompt is read again.
    if (current.length - inContext >= MIN_SAVED_TOKENS) await this.#save(current).catch(() => {});
    if (better) await this.#restore(better).catch(() => sequence.clearHistory());
    this.#evict();

    await sequence.adaptStateToTokens(tokens, false);
    const reused = sequence.nextTokenIndex;
    for (let start = reused; start < tokens.length; start += BATCH_TOKENS) {
      signal.throwIfAborted();
      await sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(start, start + BATCH_TOKENS));
    }
    return reused;
  }

  close(): void {
    this.#folder?.remove();
  }

  async #save(tokens: Token[]): Promise<void> {
    if (this.#snapshots.some((snapshot) => covers(snapshot.tokens, tokens))) return;
    this.#folder ??= privateFolder(this.parentFolder);
    const path = join(this.#folder.path, String(this.#savedCount++));
    try {
      const { fileSize } = await this.sequence.saveStateToFile(path);
      this.#snapshots.push({ tokens, path, bytes: fileSize });
    } catch (error) {
      rmSync(path, { force: true });
      throw error;
    }
  }

  async #restore(snapshot: Snapshot): Promise<void> {
    this.#snapshots = [...this.#snapshots.filter((other) => other !== snapshot), snapshot];
    // The risk is a file from another model, and this process wrote the file with this one.
    await this.sequence.loadStateFromFile(snapshot.path, { acceptRisk: true });
  }

  /** Keeps the most recently used snapshots that fit the limits and add something to the others. */
  #evict(): void {
    const kept: Snapshot[] = [];
    let bytes = 0;
    for (const snapshot of this.#snapshots.toReversed()) {
      const fits = bytes + snapshot.bytes <= MAX_CACHE_BYTES && kept.length < MAX_SNAPSHOTS;
      if (fits && !kept.some(({ tokens }) => covers(tokens, snapshot.tokens))) {
        kept.push(snapshot);
        bytes += snapshot.bytes;
      } else {
        rmSync(snapshot.path, { force: true });
      }
    }
    this.#snapshots = kept.reverse();
  }
}

function sharedLength(a: Token[], b: Token[]): number {
  const firstDifference = a.findIndex((token, index) => token !== b[index]);
  return firstDifference < 0 ? a.length : firstDifference;
}

function covers(saved: Token[], tokens: Token[]): boolean {
  return tokens.length - sharedLength(saved, tokens) < MIN_SAVED_TOKENS;
}

/** Snapshots hold conversations, so only their owner can read them, and they go when the process does. */
function privateFolder(parent: string): { path: string; remove(): void } {
  const removeTree = (path: string): void => rmSync(path, { recursive: true, force: true });
  mkdirSync(parent, { recursive: true });
  for (const name of readdirSync(parent)) if (!isRunning(Number.parseInt(name, 10))) removeTree(join(parent, name));
  const path = mkdtempSync(join(parent, `${process.pid}-`));
  const withdraw = atExit(() => removeTree(path));
  return {
    path,
    remove(): void {
      withdraw();
      removeTree(path);
    },
  };
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}
