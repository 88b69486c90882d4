import { open } from "node:fs/promises";
import type { AgentEvent } from "../events.js";
import { logFiles } from "../log.js";
import type { EventFilter } from "./event-source.js";

// From the first field that statistics do not need, to the line's end. In JSON these can stand only as keys.
const detail = /,"(?:args|result|tools|(?<=(?:started"|true),")request)":[^\n]*\n|\}\r?\n/g;

/** Gives the files that had lines which could not be read. */
export async function readLogFiles(
  home: string,
  filter: EventFilter,
  visit: (event: AgentEvent) => void,
): Promise<Set<string>> {
  const { since = "", ids, isBrief, latest } = filter;
  const isWanted = ({ time, trace, thread }: AgentEvent): boolean =>
    time >= since && (!ids || ids.some((id) => trace.startsWith(id) || thread === id));
  const asBytes = (id: string): string => Buffer.from(JSON.stringify(id).slice(1, -1)).toString("latin1");
  const mention =
    ids && new RegExp(ids.map((id) => `"(?:trace|thread)":"${asBytes(id).replace(/\W/g, ".")}`).join("|"));
  // All are opened first, so that a rotation during the reading neither skips nor repeats any.
  const opened = (await logFiles(home)).map((path) => open(path).then((file) => ({ path, file }), ifGone));
  const files = (await Promise.all(opened)).filter((file) => file !== undefined);
  const damaged = new Set<string>();
  try {
    const sized = await Promise.all(files.map(async (entry) => ({ ...entry, stats: await entry.file.stat() })));
    let left = sized.reduce((sum, { stats }) => sum + stats.size, 0);
    for (const { path, file, stats } of sized) {
      const start = Math.max(0, left - (latest?.bytes ?? left));
      left -= stats.size;
      if (start >= stats.size || stats.mtime.toISOString() < since) continue;
      // Bytes stay undecoded until they are known to be wanted.
      const chunks = file.createReadStream({ start, encoding: "latin1", highWaterMark: 100_000, autoClose: false });
      for await (const lines of wholeLines(chunks)) {
        if (mention?.test(lines) === false) continue;
        for (const event of parse(lines, isBrief)) {
          if (!event?.v || !event.trace || !event.time) damaged.add(path);
          else if (isWanted(event)) visit(event);
        }
      }
    }
  } finally {
    await Promise.all(files.map(({ file }) => file.close()));
  }
  return damaged;
}

async function* wholeLines(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let rest = "";
  for await (const chunk of chunks) {
    const end = chunk.lastIndexOf("\n") + 1;
    if (end > 0) yield rest + chunk.slice(0, end);
    rest = end > 0 ? chunk.slice(end) : rest + chunk;
  }
  if (rest) yield `${rest}\n`;
}

/** Many lines in one call, which is twice as fast. What a crash or a full disk has cut short gives `null`. */
function parse(lines: string, isBrief = false): (AgentEvent | null)[] {
  const bytes = isBrief ? lines.replace(detail, "},") : lines.replaceAll("\n", ",");
  try {
    return JSON.parse(`[${bytes.replace(/[\x80-\xff]+/g, (run) => Buffer.from(run, "latin1").toString())}null]`).slice(
      0,
      -1,
    );
  } catch {
    const parts = lines.split(/\n|(?=\{"v":\d+,"time":)/).filter((part) => !/^(\xef\xbb\xbf)?\s*$/.test(part));
    return lines === `${parts[0]}\n` ? [null] : parts.flatMap((part) => parse(`${part}\n`, isBrief));
  }
}

function ifGone(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
}
