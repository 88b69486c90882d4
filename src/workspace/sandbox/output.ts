import { isUtf8 } from "node:buffer";
import { execFile } from "node:child_process";
import { constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";

const KEPT_BYTES_AT_EACH_END = 512 * 1024;
const MAX_WORD_BYTES = 4096;

/** Keeps the start and the end of a command's output: the end is where an error is. */
export class Output {
  bytes = 0;
  readonly #start: Buffer[] = [];
  #end: Buffer[] = [];
  #endBytes = 0;

  add(chunk: Buffer): void {
    const room = Math.max(0, KEPT_BYTES_AT_EACH_END - this.bytes);
    this.bytes += chunk.length;
    if (room > 0) this.#start.push(chunk.subarray(0, room));
    if (room >= chunk.length) return;
    this.#end.push(chunk.subarray(room));
    this.#endBytes += chunk.length - room;
    if (this.#endBytes < 2 * KEPT_BYTES_AT_EACH_END) return;
    this.#end = [Buffer.concat(this.#end).subarray(-KEPT_BYTES_AT_EACH_END)];
    this.#endBytes = KEPT_BYTES_AT_EACH_END;
  }

  text(): string {
    const [start, end] = [Buffer.concat(this.#start), Buffer.concat(this.#end).subarray(-KEPT_BYTES_AT_EACH_END)];
    const dropped = this.bytes - start.length - end.length;
    if (dropped > 0) return withGap(start, dropped, end);
    const all = Buffer.concat([start, end]);
    // The programs of a Chinese Windows write GBK to a pipe.
    const isGbk =
      process.platform === "win32" && !isUtf8(all) && /^zh/.test(Intl.DateTimeFormat().resolvedOptions().locale);
    return new TextDecoder(isGbk ? "gb18030" : "utf-8").decode(all);
  }
}

/** A word that the gap cuts through goes too, since half a key would not be recognised and redacted. */
function withGap(start: Buffer, dropped: number, end: Buffer): string {
  const cutLength = (edge: Buffer): number => /^[^\s"']*/.exec(edge.toString("latin1"))?.[0].length ?? 0;
  const before = cutLength(Buffer.from(start.subarray(-MAX_WORD_BYTES)).reverse());
  const after = cutLength(end.subarray(0, MAX_WORD_BYTES));
  const gap = `[${before + dropped + after} bytes of output left out]`;
  return `${start.subarray(0, start.length - before)}\n${gap}\n${end.subarray(after)}`;
}

/**
 * Opens a named pipe for the output. Node would give the child sockets, with which `echo > /dev/stderr` fails on Linux.
 */
export async function openOutputPipe(folder: string): Promise<{ reader: Socket; writer: number }> {
  const path = join(folder, "output");
  await promisify(execFile)("mkfifo", [path], { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } });
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const writer = openSync(path, constants.O_WRONLY);
  return { reader: new Socket({ fd, readable: true, writable: false }), writer };
}
