import { chmodSync, lstatSync, unlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { isInside } from "../../util/paths.js";

/** Where a command's own temporary folder appears under bubblewrap. The rest of /tmp is its thread's. */
export const COMMAND_TMP = "/tmp/.command";

/**
 * bubblewrap follows links when it makes a mount point, and an earlier command may have left one in the thread's /tmp.
 * This removes all but real folders from the way to each target.
 */
export function clearWayTo(targets: readonly string[], tmp: string): void {
  for (const target of targets.filter((path) => isInside("/tmp", path))) {
    let path = tmp;
    for (const name of relative("/tmp", target).split("/")) {
      path = join(path, name);
      const found = lstatSync(path, { throwIfNoEntry: false });
      if (found && !found.isDirectory()) unlinkSync(path);
      if (!found?.isDirectory()) break;
      if ((found.mode & 0o700) !== 0o700) chmodSync(path, 0o700);
    }
  }
}
