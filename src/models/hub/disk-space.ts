import { statfs } from "node:fs/promises";
import { SkillgateError } from "../../util/errors.js";

export function formatBytes(bytes: number): string {
  return bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

export async function checkDiskSpace(folder: string, neededBytes: number): Promise<void> {
  const { bavail, bsize, blocks } = await statfs(folder);
  const freeBytes = bavail * bsize;
  // Some network file systems report no size at all.
  if (blocks === 0 || freeBytes >= neededBytes) return;
  throw new SkillgateError(
    `it needs ${formatBytes(neededBytes)} of free disk space in ${folder}, which has ${formatBytes(freeBytes)}`,
  );
}
