import { on } from "node:events";
import { open } from "node:fs/promises";
import { Worker } from "node:worker_threads";
import type { AgentEvent } from "../events.js";
import { logFiles } from "../log.js";
import type { EventFilter } from "./event-source.js";
import { type LogPart, type LogText, logText } from "./log-text.js";

/** Past this, a second thread reads and cuts the text while this one parses it. */
const LARGE_LOG_BYTES = 8 * 2 ** 20;

/** Gives the files that had lines which could not be read. */
export async function readLogFiles(
  home: string,
  filter: EventFilter,
  visit: (event: AgentEvent) => void,
): Promise<Set<string>> {
  const { since = "", ids, latest } = filter;
  const isWanted = ({ time, trace, thread }: AgentEvent): boolean =>
    time >= since && (!ids || ids.some((id) => trace.startsWith(id) || thread === id));
  // All are opened first, so that a rotation during the reading neither skips nor repeats any.
  const opened = (await logFiles(home)).map((path) => open(path).then((file) => ({ path, file }), ifGone));
  const files = (await Promise.all(opened)).filter((file) => file !== undefined);
  const damaged = new Set<string>();
  try {
    const parts: LogPart[] = [];
    let bytes = 0;
    for (const { path, file } of files.toReversed()) {
      const { size, mtime } = await file.stat();
      const length = Math.min(size, latest ? latest.bytes - bytes : size);
      if (length === 0 || mtime.toISOString() < since) continue;
      parts.unshift({ path, fd: file.fd, start: size - length });
      bytes += length;
    }
    for await (const { path, text } of (bytes > LARGE_LOG_BYTES ? inWorker : logText)(parts, filter)) {
      for (const event of parse(text)) {
        if (!event?.v || !event.trace || !event.time) damaged.add(path);
        else if (isWanted(event)) visit(event);
      }
    }
  } finally {
    await Promise.all(files.map(({ file }) => file.close()));
  }
  return damaged;
}

async function* inWorker(parts: LogPart[], filter: EventFilter): AsyncGenerator<LogText> {
  const worker = new Worker(new URL("log-text-worker.js", import.meta.url), {
    workerData: { parts, filter },
    execArgv: [],
  });
  try {
    for await (const [text] of on(worker, "message")) {
      if (!text) return;
      worker.postMessage("received");
      yield text;
    }
  } finally {
    await worker.terminate();
  }
}

/** Many lines in one call, which is twice as fast. What a crash or a full disk has cut short gives `null`. */
function parse(text: string): (AgentEvent | null)[] {
  try {
    return JSON.parse(`[${text}null]`).slice(0, -1);
  } catch {
    const lines = text.split(/,?\n|(?=\{"v":\d+,"time":)/).filter((line) => line.trim());
    return text === `${lines[0]},\n` ? [null] : lines.flatMap((line) => parse(`${line},\n`));
  }
}

function ifGone(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
}
