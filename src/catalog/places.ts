import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Config } from "../config/config.js";
import { packageRoot } from "../util/package-info.js";

export interface Place {
  path: string;
  /** Its skills' code runs without asking. */
  isTrusted: boolean;
}

/** Where skills are looked for. The first place wins a clash of names. */
export function skillPlaces({ namedFolders }: Config, installed: string[], cwd: string): Place[] {
  const shipped = join(packageRoot, "skills");
  const isShipped = (path: string): boolean => existsSync(path) && realpathSync(path) === realpathSync(shipped);
  if (namedFolders) {
    return namedFolders.paths.map((path) => ({ path, isTrusted: namedFolders.isTrusted || isShipped(path) })).reverse();
  }
  const agentFolders = (base: string): string[] => [join(base, ".agents", "skills"), join(base, ".claude", "skills")];
  const found = [join(cwd, "skills"), ...agentFolders(cwd)].filter((path) => !isShipped(path));
  const personal = agentFolders(homedir()).filter((path) => !isShipped(path));
  return [
    ...[...found, ...installed, ...personal].map((path) => ({ path, isTrusted: false })),
    { path: shipped, isTrusted: true },
  ];
}
