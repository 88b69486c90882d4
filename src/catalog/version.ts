import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { SkillVersion } from "../events.js";
import { fingerprintOf } from "../trust-store.js";
import type { Skill } from "./skill.js";

// A larger file counts by its size, so that a skill's data does not delay its first load.
const largestHashedBytes = 2 ** 20;
const versions = new WeakMap<Skill, SkillVersion>();

/** Most skills declare no version, or keep one through many edits, so the content counts too. */
export function versionOf(skill: Skill): SkillVersion {
  let known = versions.get(skill);
  if (!known) {
    const { folder, description, whenToUse, body, metadata, allowedTools, files, code } = skill;
    const contents = [...new Set([...files, ...code.files])].sort().flatMap((file) => [file, read(join(folder, file))]);
    const hash = fingerprintOf(JSON.stringify([description, whenToUse, body, metadata, allowedTools]), ...contents);
    known = { skill: skill.name, version: [skill.version, hash.slice(0, 8)].filter(Boolean).join("+") };
    versions.set(skill, known);
  }
  return known;
}

function read(path: string): string {
  try {
    const { size } = statSync(path);
    // A checkout on Windows is the same version.
    return size > largestHashedBytes ? String(size) : readFileSync(path, "latin1").replaceAll("\r\n", "\n");
  } catch {
    return "unreadable";
  }
}
