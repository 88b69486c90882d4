import { posix } from "node:path";
import type { Skill } from "../catalog/skill.js";
import { modelPath } from "../tools/file-paths.js";

const LISTED_FILES = 50;

/** Names a skill's files. If there are too many, the fullest folders are cut short, so that none crowds out the rest. */
export function fileList(skill: Skill): string[] {
  const byFolder = new Map<string, string[]>();
  for (const file of skill.files) {
    const path = modelPath(skill, file);
    const files = byFolder.get(posix.dirname(path)) ?? [];
    files.push(path);
    byFolder.set(posix.dirname(path), files);
  }
  const folders = [...byFolder].slice(0, LISTED_FILES);
  const countWith = (share: number): number =>
    folders.reduce((sum, [, files]) => sum + Math.min(files.length, share), 0);
  let share = LISTED_FILES;
  while (countWith(share) > LISTED_FILES) share--;
  const elsewhere = skill.files.length - countWith(Number.POSITIVE_INFINITY);
  return [
    ...folders.flatMap(([folder, files]) =>
      files.length > share ? [...files.slice(0, share), `${files.length - share} more in ${folder}/`] : files,
    ),
    ...(elsewhere > 0 ? [`and ${elsewhere} more`] : []),
  ];
}
