import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { SkillVersion } from "../telemetry/events.js";
import { fingerprintOf } from "../util/fingerprint.js";
import { releaseHashOf } from "./lock-file.js";
import type { Skill } from "./skill.js";

// A larger file counts by its size, so that a skill's data does not delay its first load.
const MAX_HASHED_BYTES = 2 ** 20;
const versions = new WeakMap<Skill, SkillVersion>();

/** Most skills declare no version, or keep one through many edits, so the content counts too. */
export function versionId(declared: string | undefined, hash: string): string {
  return [declared, hash.slice(0, 8)].filter(Boolean).join("+");
}

/** An installed skill goes by the lock file's hash, whatever it writes into its folder. */
export function versionOf(skill: Skill): SkillVersion {
  let known = versions.get(skill);
  if (!known) {
    known = { skill: skill.name, version: versionId(skill.version, releaseHashOf(skill.folder) ?? hashOf(skill)) };
    versions.set(skill, known);
  }
  return known;
}

function hashOf(skill: Skill): string {
  const { folder, description, whenToUse, body, metadata, allowedTools, files, code } = skill;
  const { includeTools, requires, dependencies, always, userOnly, tags } = skill;
  const manifest = [description, whenToUse, body, metadata, allowedTools];
  const settings = [includeTools, requires, dependencies, always, userOnly, tags];
  const contents = [...new Set([...files, ...code.files])].sort().flatMap((file) => [file, read(join(folder, file))]);
  return fingerprintOf(JSON.stringify([manifest, settings]), ...contents);
}

function read(path: string): string {
  try {
    const { size } = statSync(path);
    // A checkout on Windows is the same version.
    return size > MAX_HASHED_BYTES ? String(size) : readFileSync(path, "latin1").replaceAll("\r\n", "\n");
  } catch {
    return "unreadable";
  }
}
