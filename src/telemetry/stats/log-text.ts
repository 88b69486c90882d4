import { createReadStream } from "node:fs";
import type { EventFilter } from "./event-source.js";

/** An open log file, and where to start in it. */
export interface LogPart {
  path: string;
  fd: number;
  start: number;
}

/** Whole lines of one file, each followed by a comma. */
export interface LogText {
  path: string;
  text: string;
}

// From the first field that statistics do not need, to the line's end. In JSON these can stand only as keys.
const detail = /,"(?:args|result|tools|(?<=(?:started"|true),")request)":[^\n]*\n|\}\r?\n/g;

/** Bytes stay undecoded until they are known to be wanted, since decoding them all would cost more than parsing. */
export async function* logText(parts: LogPart[], { ids, isBrief }: EventFilter): AsyncGenerator<LogText> {
  const asBytes = (id: string): string => Buffer.from(JSON.stringify(id).slice(1, -1)).toString("latin1");
  const mention =
    ids && new RegExp(ids.map((id) => `"(?:trace|thread)":"${asBytes(id).replace(/\W/g, ".")}`).join("|"));
  for (const { path, fd, start } of parts) {
    const chunks = createReadStream(path, { fd, start, encoding: "latin1", highWaterMark: 100_000, autoClose: false });
    for await (const lines of wholeLines(chunks)) {
      if (mention?.test(lines) === false) continue;
      const bytes = isBrief ? lines.replace(detail, "},\n") : lines.replaceAll("\n", ",\n");
      yield { path, text: bytes.replace(/[\x80-\xff]+/g, (run) => Buffer.from(run, "latin1").toString()) };
    }
  }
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
