import { statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { readEvals } from "../../authoring/evals/cases/read-evals.js";
import { Catalog } from "../../catalog/catalog.js";
import { unsupportedConventions } from "../../catalog/conventions/unsupported.js";
import type { Diagnostic, Skill } from "../../catalog/skill.js";
import { adviceOnTools } from "../../catalog/validate/tool-advice.js";
import { type Validation, validateSkills } from "../../catalog/validate/validate-skills.js";
import { loadConfig } from "../../config/config.js";
import { messageOf } from "../../util/errors.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";

export default async function validate(options: GlobalOptions, dir?: string): Promise<void> {
  const target = dir ? statSync(dir, { throwIfNoEntry: false }) : undefined;
  const result =
    dir && !target
      ? failure(dir, "The folder does not exist.")
      : check(options, dir && target?.isFile() ? dirname(dir) : dir);
  printResult(options, result, () => describe(result));
  if (result.diagnostics.some(({ severity }) => severity === "error")) process.exitCode = 1;
}

function failure(path: string, message: string): Validation {
  return { skills: [], diagnostics: [{ path, severity: "error", message }] };
}

function check(options: GlobalOptions, dir?: string): Validation {
  const { entries, diagnostics } = new Catalog(loadConfig(settingsOf(dir ? { skills: [dir] } : options)));
  if (dir && !entries.length && !diagnostics.length) return failure(dir, "There is no SKILL.md in this folder.");
  const paths = entries.map(({ path }) => path);
  return validateSkills(paths, [
    ...diagnostics,
    ...entries.flatMap(checkTools),
    ...entries.flatMap(checkConventions),
    ...paths.flatMap(checkEvals),
  ]);
}

function checkTools({ path, skill }: { path: string; skill?: Skill }): Diagnostic[] {
  if (!skill?.toolsModule) return [];
  try {
    return adviceOnTools(skill.toolsModule).map((message) => ({ path, severity: "warning", message }));
  } catch (error) {
    return [{ path, severity: "error", message: `${basename(skill.toolsModule.path)}: ${messageOf(error)}` }];
  }
}

function checkConventions({ path, skill }: { path: string; skill?: Skill }): Diagnostic[] {
  return (skill ? unsupportedConventions(skill) : []).map((message) => ({ path, severity: "warning", message }));
}

/** Faults in evals are only warnings, since the specification does not cover evals. */
function checkEvals(path: string): Diagnostic[] {
  return readEvals(dirname(path)).problems.map(({ id, file, message }) => ({
    path,
    severity: "warning",
    message: `${file}${id === file ? "" : `, case ${id}`}: ${message}`,
  }));
}

function describe({ skills, diagnostics }: Validation): string {
  const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? "" : "s"}`;
  const errors = diagnostics.filter(({ severity }) => severity === "error").length;
  return [
    ...diagnostics.map(({ path, severity, message }) => `${severity}: ${path}: ${message}`),
    `${count(skills.length, "skill")} read, ${count(errors, "error")}, ${count(diagnostics.length - errors, "warning")}.`,
  ].join("\n");
}
