import { randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync } from "node:fs";
import { type FileHandle, mkdir, open, readdir, rename, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Settings } from "../config/settings.js";
import { atExit } from "../util/at-exit.js";
import { messageOf } from "../util/errors.js";
import type { AgentEvent } from "./events.js";

const MAX_QUEUED_EVENTS = 50_000;
// One write for a turn's events costs the turn less than one for each.
const BATCH_DELAY_MILLISECONDS = 100;
const MAX_EVENTS_PER_BATCH = 500;
const currentName = "events.jsonl";
// This matches only our own files. A copy such as "events - Copy.jsonl" must not be counted twice, or deleted.
const ownName = /^events(-\d{8}T\d{9}Z-[\da-f]{8})?\.jsonl$/;

/**
 * Writes events in batches, in the background. If a write fails, events are lost with one warning, and the turn goes
 * on.
 */
export class EventLog {
  #waiting: AgentEvent[] = [];
  /** The events that have left the queue, but have not yet reached the operating system. */
  #batch: AgentEvent[] = [];
  #writing: Promise<void> | undefined;
  #stopGathering = (): void => {};
  #isFailing = false;

  constructor(
    private readonly write: (events: AgentEvent[], onHandedOver: () => void) => Promise<void>,
    private readonly writeAtExit?: (events: AgentEvent[]) => void,
  ) {}

  add(event: AgentEvent): void {
    // A call is logged once, when it ends.
    if (event.type === "tool_started" || event.type === "tool_progress") return;
    if (this.#waiting.length < MAX_QUEUED_EVENTS) this.#waiting.push(event);
    else this.warn("it cannot keep up");
    this.#writing ??= this.#drain();
  }

  async flush(): Promise<void> {
    this.#stopGathering();
    await this.#writing;
  }

  warn(cause: unknown): void {
    if (!this.#isFailing) process.emitWarning(`skillgate's log is losing events: ${messageOf(cause)}`);
    this.#isFailing = true;
  }

  async #drain(): Promise<void> {
    const withdraw = atExit(() => this.writeAtExit?.([...this.#batch, ...this.#waiting]));
    const forgetBatch = (): void => {
      this.#batch = [];
    };
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, BATCH_DELAY_MILLISECONDS);
      this.#stopGathering = () => resolve(clearTimeout(timer));
    });
    do {
      this.#batch = this.#waiting.splice(0, MAX_EVENTS_PER_BATCH);
      await this.write(this.#batch, forgetBatch).catch((error) => this.warn(error));
      forgetBatch();
    } while (this.#waiting.length > 0);
    withdraw();
    this.#writing = undefined;
  }
}

export function fileLog(home: string, limits: Settings["log"]): EventLog {
  if (!limits.enabled) return new EventLog(async () => {});
  return new EventLog(
    (events, onHandedOver) => appendToLog(home, limits, events, onHandedOver),
    (events) => {
      mkdirSync(join(home, "logs"), { recursive: true, mode: 0o700 });
      appendFileSync(join(home, "logs", currentName), linesOf(events), { mode: 0o600 });
    },
  );
}

/** The log's files, oldest first. */
export async function logFiles(home: string): Promise<string[]> {
  const folder = join(home, "logs");
  const names = await readdir(folder).catch((error) => (error.code === "ENOENT" ? [] : Promise.reject(error)));
  // "events-TIME" sorts before "events.jsonl".
  return names.flatMap((name) => (ownName.test(name) ? [join(folder, name)] : [])).sort();
}

/**
 * Any number of processes share the file, which the rotating-stream libraries do not allow: so each batch opens it
 * anew, and a full file is renamed to a name that no other process can take.
 */
export async function appendToLog(
  home: string,
  limits: Settings["log"],
  events: AgentEvent[],
  onHandedOver?: () => void,
): Promise<void> {
  const path = join(home, "logs", currentName);
  await mkdir(join(home, "logs"), { recursive: true, mode: 0o700 });
  const file = await open(path, "a+", 0o600);
  try {
    const start = (await endsMidLine(file)) ? "\n" : "";
    onHandedOver?.();
    // This must be one write: `appendFile` splits a long text, and another process could write in between.
    await file.write(start + linesOf(events));
  } finally {
    await file.close();
  }
  try {
    if ((await stat(path)).size < limits.megabytes * 2 ** 20) return;
    const time = new Date().toISOString().replace(/[-:.]/g, "");
    await rename(path, join(home, "logs", `events-${time}-${randomUUID().slice(0, 8)}.jsonl`));
  } catch (error) {
    // Another process has just rotated it, or a reader holds it on Windows and the next batch tries again.
    if (["ENOENT", "EBUSY", "EPERM"].includes((error as NodeJS.ErrnoException).code ?? "")) return;
    throw error;
  }
  const rotated = (await logFiles(home)).filter((file) => file !== path);
  for (const file of rotated.slice(0, 1 - limits.files)) await rm(file, { force: true });
}

function linesOf(events: AgentEvent[]): string {
  return events.map((event) => `${JSON.stringify(event)}\n`).join("");
}

/** Whether the last line is unfinished, as it can be after a crash or on a full disk. */
async function endsMidLine(file: FileHandle): Promise<boolean> {
  const { size } = await file.stat();
  return size > 0 && (await file.read(Buffer.alloc(1), 0, 1, size - 1)).buffer.toString() !== "\n";
}
