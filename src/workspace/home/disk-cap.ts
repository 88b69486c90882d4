import { execFile } from "node:child_process";
import { statfs } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";

const CHECK_MILLISECONDS = 50;
const CHECKS_PER_MEASUREMENT = 40;
const MEGABYTE = 2 ** 20;

/**
 * The space that a folder takes on disk. Here and below, `du` and `find` do the walking, because they do not follow a
 * link that a running command swaps in. Windows has neither, and gives 0.
 */
export async function megabytesIn(folder: string): Promise<number> {
  if (process.platform === "win32") return 0;
  const first = await walk("du", "-sk", folder);
  if (first.isComplete) return Number.parseInt(first.output, 10) / 1024;
  // A folder that its owner cannot enter would otherwise count as empty.
  await walk("find", folder, "-type", "d", "!", "-perm", "-500", "-exec", "chmod", "u+rx", "{}", ";");
  return (Number.parseInt((await walk("du", "-sk", folder)).output, 10) || 0) / 1024;
}

/** Resolves when the folder takes more than `cap` megabytes, and rejects when the signal aborts. */
export async function untilLargerThan(folder: string, used: number, cap: number, signal: AbortSignal): Promise<void> {
  const free = (): Promise<number> => statfs(folder).then(({ bfree, bsize }) => (bfree * bsize) / MEGABYTE);
  for (let size = used; size <= cap; size = await megabytesIn(folder)) {
    // Measuring is slow, so it is done early only when the disk has lost as much space as the folder had left.
    const least = (await free()) - (cap - size);
    for (let checks = 0; checks < CHECKS_PER_MEASUREMENT; checks++) {
      await sleep(CHECK_MILLISECONDS, undefined, { signal });
      if ((await free()) < least) break;
    }
  }
}

/**
 * Brings the folder back within `cap` megabytes by deleting what has changed since the `stamp` file did. Packages and
 * large files go first, which usually spares the settings that the same command saved. Files at the top are
 * skillgate's own, and stay.
 */
export async function deleteNewFiles(folder: string, stamp: string, cap: number): Promise<void> {
  const packageFolders = [".local/lib", ".local/bin", ".local/share/uv", ".cache", ".npm", ".bun", "node_modules"];
  const passes = [
    packageFolders.flatMap((name) => ["-path", `*/${name}/*`, "-o"]).concat("-size", "+1024k"),
    ["-name", "*"],
  ];
  await walk("find", folder, "-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";");
  for (const kinds of passes) {
    if ((await megabytesIn(folder)) <= cap) return;
    const isFileOrEmpty = ["(", "!", "-type", "d", "-o", "-empty", ")"];
    await walk("find", folder, "-mindepth", "2", "-cnewer", stamp, "(", ...kinds, ")", ...isFileOrEmpty, "-delete");
  }
}

/** These programs go on past a file that vanishes or cannot be read, and then exit with a failure. */
function walk(program: string, ...args: string[]): Promise<{ output: string; isComplete: boolean }> {
  return new Promise((resolve, reject) => {
    execFile(program, args, { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } }, (error, output) => {
      if (typeof error?.code === "string") reject(error);
      else resolve({ output, isComplete: !error });
    });
  });
}
