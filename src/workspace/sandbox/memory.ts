import { execFile } from "node:child_process";
import { readdir, readFile } from "node:fs/promises";
import { promisify } from "node:util";

/** The megabytes that a process and its descendants hold now. Windows gives 0. */
export async function treeMegabytes(pid: number): Promise<number> {
  if (process.platform === "win32") return 0;
  return (await (process.platform === "linux" ? treeKilobytes(String(pid)) : groupKilobytes(pid))) / 1024;
}

async function treeKilobytes(pid: string): Promise<number> {
  // A process can end at any point of this, and then holds nothing.
  const read = (name: string): Promise<string> => readFile(`/proc/${pid}/${name}`, "utf8").catch(() => "");
  const threads = await readdir(`/proc/${pid}/task`).catch(() => []);
  const children = (await Promise.all(threads.map((id) => read(`task/${id}/children`)))).join(" ").match(/\d+/g);
  // Pss counts the pages that forked workers share once.
  const own = /^Pss:\s+(\d+)/m.exec(await read("smaps_rollup")) ?? /^VmRSS:\s+(\d+)/m.exec(await read("status"));
  let total = Number(own?.[1] ?? 0);
  for (const child of children ?? []) total += await treeKilobytes(child);
  return total;
}

async function groupKilobytes(group: number): Promise<number> {
  const { stdout } = await promisify(execFile)("/bin/ps", ["-A", "-o", "pgid=", "-o", "rss="]);
  const rows = stdout.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
  return rows.reduce((total, [id, kilobytes = 0]) => total + (id === group ? kilobytes : 0), 0);
}
