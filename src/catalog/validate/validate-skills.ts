// catalog/validate/ is the strict check behind `skillgate validate`. Loading a skill forgives what it can, whereas this
// reports every breach of the Agent Skills specification, and gives advice.

import { readFileSync, statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { messageOf } from "../../util/errors.js";
import { skillKey } from "../names.js";
import { MAX_SKILL_BYTES, parseSkill } from "../parse/parse-skill.js";
import type { Diagnostic, SkillManifest } from "../skill.js";
import { adviceOn } from "./advice.js";
import { overlaps } from "./overlaps.js";
import { specificationErrors } from "./specification.js";

export interface Validation {
  skills: { name: string; description: string; path: string }[];
  diagnostics: Diagnostic[];
}

/** Checks each SKILL.md strictly, and adds the result to what loading already found. */
export function validateSkills(paths: readonly string[], found: readonly Diagnostic[]): Validation {
  const skills: Validation["skills"] = [];
  const diagnostics = [...found];
  const refused = new Set(found.filter(({ severity }) => severity === "error").map(({ path }) => path));
  for (const path of paths) {
    try {
      const manifest = validateFile(path, diagnostics);
      if (manifest) skills.push({ name: manifest.name, description: manifest.description, path });
    } catch (error) {
      if (!refused.has(path)) diagnostics.push({ path, severity: "error", message: messageOf(error) });
    }
  }
  // Two skills of one name are a clash, which loading has reported.
  for (const [{ name, path }, other] of overlaps([
    ...new Map(skills.map((one) => [skillKey(one.name), one])).values(),
  ])) {
    const message = `"${name}" overlaps with "${other.name}" (${other.path}). Say in each description what sets it apart.`;
    diagnostics.push({ path, severity: "warning", message });
  }
  const distinct = new Map(diagnostics.map((one) => [`${one.path}\n${one.severity}\n${one.message}`, one]));
  return { skills, diagnostics: [...distinct].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, one]) => one) };
}

function validateFile(path: string, diagnostics: Diagnostic[]): SkillManifest | undefined {
  const stats = statSync(path);
  if (!stats.isFile() || stats.size > MAX_SKILL_BYTES) throw new RangeError("It must be a file of at most 1 MiB.");
  const folder = dirname(path);
  const bytes = readFileSync(path);
  const { manifest, problems } = parseSkill(bytes, basename(folder));
  diagnostics.push(...problems.map((problem) => ({ path, ...problem })));
  if (!manifest) return undefined;
  const errors = specificationErrors(bytes.toString(), basename(folder));
  if (!["SKILL.md", "skill.md"].includes(basename(path))) errors.push("The file must be named SKILL.md.");
  for (const message of errors) diagnostics.push({ path, severity: "error", message });
  for (const message of adviceOn(manifest, folder)) diagnostics.push({ path, severity: "warning", message });
  return manifest;
}
