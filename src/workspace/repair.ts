import { isUtf8 } from "node:buffer";
import { chmodSync, existsSync, readdirSync, renameSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join, relative } from "node:path";

/**
 * Undoes what a command may have done that would put files out of reach: folders that their owner cannot enter, and
 * names that are not UTF-8, as an archive from a Chinese Windows leaves. `access` is the permission that every folder
 * gets. It gives the new paths of what it renamed.
 */
export function repairFolder(root: string, access: number): string[] {
  const renamed: string[] = [];
  const visit = (folder: string): void => {
    const { mode } = statSync(folder);
    if ((mode & access) !== access) chmodSync(folder, mode | access);
    for (const entry of readdirSync(folder, { withFileTypes: true, encoding: "buffer" })) {
      const bytes = entry.name as unknown as Buffer;
      let path = join(folder, bytes.toString());
      if (!isUtf8(bytes)) {
        path = join(folder, new TextDecoder("gb18030").decode(bytes));
        while (existsSync(path)) path += "_";
        chmodSync(folder, mode | 0o700);
        renameSync(Buffer.concat([Buffer.from(`${folder}/`), bytes]), path);
        renamed.push(relative(root, path));
      }
      if (entry.isDirectory()) visit(path);
    }
  };
  // Windows has neither these permissions nor such names.
  if (process.platform !== "win32" && existsSync(root)) visit(root);
  return renamed;
}

export async function deleteFolder(folder: string): Promise<void> {
  // Go's module cache, for one, consists of read-only folders.
  repairFolder(folder, 0o700);
  await rm(folder, { recursive: true, force: true, maxRetries: 3 });
}
