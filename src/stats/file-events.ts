import { open } from "node:fs/promises";
import type { AgentEvent } from "../events.js";
import { logFiles } from "../log.js";
import type { EventFilter } from "./event-source.js";

// In JSON these can stand only as keys, and a sealed event has its texts last.
const payload = /,"(?:args|result)":/;
const wideByte = /[\x80-\xff]/;

export async function readLogFiles(
  home: string,
  filter: EventFilter,
  visit: (event: AgentEvent) => void,
): Promise<void> {
  const { since = "", ids, isBrief } = filter;
  const isWanted = ({ trace, thread }: AgentEvent): boolean =>
    !ids || ids.some((id) => trace.startsWith(id) || thread === id);
  const asBytes = (id: string): string => Buffer.from(JSON.stringify(id).slice(1, -1)).toString("latin1");
  const mention = ids && new RegExp(ids.map((id) => asBytes(id).replace(/\W/g, ".")).join("|"));
  // All are opened first, so that a rotation during the reading neither skips nor repeats any.
  const opened = await Promise.all((await logFiles(home)).map((path) => open(path).catch(ifGone)));
  const files = opened.filter((file) => file !== undefined);
  try {
    for (const file of files) {
      if ((await file.stat()).mtime.toISOString() < since) continue;
      let rest = "";
      // Bytes stay undecoded until a line is known to be wanted, and cut down.
      for await (const chunk of file.createReadStream({
        encoding: "latin1",
        highWaterMark: 2 ** 17,
        autoClose: false,
      })) {
        const lines = (rest + chunk).split("\n");
        rest = lines.pop() as string;
        for (const line of lines) {
          const event = mention?.test(line.slice(0, 300)) === false ? undefined : parse(line, isBrief);
          if (event && event.time >= since && isWanted(event)) visit(event);
        }
      }
    }
  } finally {
    await Promise.all(files.map((file) => file.close()));
  }
}

/** A line that a crash or a full disk cut short is passed over, and the event that was appended to it is kept. */
function parse(line: string, isBrief = false): AgentEvent | undefined {
  const end = isBrief ? line.search(payload) : -1;
  const bytes = end < 0 ? line : `${line.slice(0, end)}}`;
  try {
    const event = JSON.parse(wideByte.test(bytes) ? Buffer.from(bytes, "latin1").toString() : bytes);
    return event?.v && event.trace ? event : undefined;
  } catch {
    const next = line.indexOf('{"v":1,"time":', 1);
    return next < 0 ? undefined : parse(line.slice(next), isBrief);
  }
}

function ifGone(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
}
