import { type FileHandle, open } from "node:fs/promises";
import type { AgentEvent } from "../events.js";
import { logFiles } from "../log.js";
import type { EventFilter } from "./event-source.js";

const eventStart = /(?=\{"v":\d+,"time":)/;

/** Streams the events in the log's files to `visit`. Returns the paths of the files that have damaged lines. */
export async function readLogFiles(
  home: string,
  { since = "", ids, latest }: EventFilter,
  visit: (event: AgentEvent) => void,
): Promise<Set<string>> {
  const isWanted = ({ time, trace, thread }: AgentEvent): boolean =>
    time >= since && (!ids || ids.some((id) => trace.startsWith(id) || thread === id));
  // All files are opened first, so that a rotation during the reading neither skips nor repeats one.
  const opened = (await logFiles(home)).map((path) => open(path).then((file) => ({ path, file }), ignoreMissing));
  const files = (await Promise.all(opened)).filter((file) => file !== undefined);
  const damaged = new Set<string>();
  try {
    const stats = await Promise.all(files.map(({ file }) => file.stat()));
    let bytesToSkip = latest ? stats.reduce((sum, { size }) => sum + size, 0) - latest.bytes : 0;
    for (const [index, { path, file }] of files.entries()) {
      const { size, mtime } = stats[index] as (typeof stats)[number];
      const start = Math.max(0, bytesToSkip);
      bytesToSkip -= size;
      if (start >= size || mtime.toISOString() < since) continue;
      await forEachLine(file, start, (line) => {
        for (const event of parseLine(line)) {
          if (!event?.v || !event.trace || !event.time) damaged.add(path);
          else if (isWanted(event)) visit(event);
        }
      });
    }
  } finally {
    await Promise.all(files.map(({ file }) => file.close()));
  }
  return damaged;
}

/** `readline` will not do: newer versions of Node also end a line at U+2028, which JSON leaves unescaped. */
async function forEachLine(file: FileHandle, start: number, visit: (line: string) => void): Promise<void> {
  let unfinished = "";
  for await (const chunk of file.createReadStream({ start, encoding: "utf8", autoClose: false })) {
    const lines = (unfinished + chunk).split("\n");
    unfinished = lines.pop() ?? "";
    lines.forEach(visit);
  }
  visit(unfinished);
}

/** A crash or a full disk can cut an event short, and the next may follow on its line. A cut event gives `null`. */
function parseLine(line: string): (AgentEvent | null)[] {
  if (!line.trim()) return [];
  try {
    return [JSON.parse(line)];
  } catch {
    const pieces = line.split(eventStart);
    return pieces.length > 1 ? pieces.flatMap(parseLine) : [null];
  }
}

function ignoreMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
}
