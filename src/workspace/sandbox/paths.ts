import { type Dirent, existsSync, lstatSync, readdirSync, readlinkSync } from "node:fs";
import { dirname, isAbsolute, join, resolve, sep } from "node:path";

/** Nothing for what is missing, closed to us or no folder: PATH is full of those. */
export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** The real path of a POSIX path that exists, with every link passed on the way, which a sandbox must have too. */
export function followLinks(path: string, links = new Map<string, string>()): string | undefined {
  if (!existsSync(path)) return undefined;
  let reached: string = sep;
  const ahead = resolve(path).split(sep);
  for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
    const next = name === ".." ? dirname(reached) : join(reached, name);
    if (lstatSync(next).isSymbolicLink()) {
      const target = readlinkSync(next);
      links.set(next, target);
      ahead.unshift(...target.split(sep));
      if (isAbsolute(target)) reached = sep;
    } else reached = next;
  }
  return reached;
}
