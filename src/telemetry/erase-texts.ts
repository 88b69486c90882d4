import { type FileHandle, open } from "node:fs/promises";
import { isRecord, jsonOrText } from "../util/json.js";
import type { AgentEvent } from "./events.js";
import { logFiles } from "./log.js";
import { splitEvent } from "./seal-event.js";

/**
 * Removes a thread's texts from the log, and keeps its figures for statistics. Each line is overwritten in place, padded
 * to its old length, because other processes may be appending to the same file.
 */
export async function eraseTexts(home: string, thread: string): Promise<void> {
  const field = `"thread":${JSON.stringify(thread)}`;
  for await (const file of openLogFiles(home)) {
    try {
      const bytes = await file.readFile();
      for (let at = bytes.indexOf(field); at >= 0; ) {
        const start = bytes.lastIndexOf("\n", at) + 1;
        const end = bytes.includes("\n", at) ? bytes.indexOf("\n", at) : bytes.length;
        const event = jsonOrText(bytes.toString("utf8", start, end));
        // A line that a crash cut short is blanked whole. Another thread's line may have that field in its arguments.
        if (!isRecord(event) || event.thread === thread) {
          const line = Buffer.alloc(end - start, " ");
          if (isRecord(event)) line.write(JSON.stringify(splitEvent(event as AgentEvent).figures));
          await file.write(line, 0, line.length, start);
        }
        at = bytes.indexOf(field, end);
      }
    } finally {
      await file.close();
    }
  }
}

/** Another process may rotate the log meanwhile, which deletes the oldest file and renames the newest. */
async function* openLogFiles(home: string): AsyncGenerator<FileHandle> {
  const visited = new Set<string>();
  for (;;) {
    const path = (await logFiles(home)).find((candidate) => !visited.has(candidate));
    if (!path) return;
    visited.add(path);
    const file = await open(path, "r+").catch((error) => (error.code === "ENOENT" ? undefined : Promise.reject(error)));
    if (file) yield file;
  }
}
