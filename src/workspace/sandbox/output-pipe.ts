import { execFile } from "node:child_process";
import { constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";

/** A real pipe. Node gives a child sockets instead, and with those `echo > /dev/stderr` fails on Linux. */
export async function openOutputPipe(folder: string): Promise<{ reader: Socket; writer: number }> {
  const path = join(folder, "output");
  await promisify(execFile)("mkfifo", [path], { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } });
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const writer = openSync(path, constants.O_WRONLY);
  return { reader: new Socket({ fd, readable: true, writable: false }), writer };
}
