import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "./command.js";

/** Node 24 maps 512 MB for code as data, and touches almost none of it. */
const RESERVED_MEGABYTES = 768;

/** The shell that runs commands. It is bash where possible, because skills are written for bash. */
export function shellName(): string {
  if (process.platform === "win32") return "cmd.exe";
  return existsSync("/bin/bash") ? "bash" : "sh";
}

export function shellLine({ text, memoryMegabytes, background }: Command): [string, ...string[]] {
  if (process.platform === "win32") {
    return [join(process.env.SystemRoot ?? "", "System32", shellName()), "/d", "/s", "/c", `"${text}"`];
  }
  // The limit is on data, not on address space, of which Node reserves gigabytes that it never uses.
  // It stops one sudden allocation; the cap itself is held by watching what the processes really use.
  // It fails where the host's own limit is lower, which then stands.
  const memory =
    process.platform === "linux"
      ? `ulimit -d ${Math.ceil((memoryMegabytes + RESERVED_MEGABYTES) * 1024)} 2>/dev/null;`
      : "";
  // On descriptor 3, the shell reports its start and the command's status. It waits for a line or the end after each.
  const run = background
    ? `echo >&3; read _ <&3; ("$0" -c -- "$1" 2>&1 3>&-); status=$?; echo $status >&3; read _ <&3; exit $status`
    : `"$0" -c -- "$1" 2>&1; exit $?`;
  // `exit` keeps this shell as the parent, and so as the sandbox's process 1.
  return ["/bin/sh", "-c", `ulimit -c 0; ${memory} ${run}`, `/bin/${shellName()}`, text];
}
