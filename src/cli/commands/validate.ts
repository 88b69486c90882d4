import { statSync } from "node:fs";
import { dirname } from "node:path";
import type { Diagnostic } from "../../catalog/skill.js";
import { adviceOnTools } from "../../catalog/validate/advice.js";
import { type Validation, validateSkills } from "../../catalog/validate/validate-skills.js";
import { loadConfig } from "../../config.js";
import { messageOf } from "../../errors.js";
import { Toolbox } from "../../tools/toolbox.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";

export default async function validate(options: GlobalOptions, dir?: string): Promise<void> {
  const target = dir ? statSync(dir, { throwIfNoEntry: false }) : undefined;
  const result =
    dir && !target
      ? failure(dir, "The folder does not exist.")
      : await check(options, dir && target?.isFile() ? dirname(dir) : dir);
  printResult(options, result, () => describe(result));
  if (result.diagnostics.some(({ severity }) => severity === "error")) process.exitCode = 1;
}

function failure(path: string, message: string): Validation {
  return { skills: [], diagnostics: [{ path, severity: "error", message }] };
}

async function check(options: GlobalOptions, dir?: string): Promise<Validation> {
  const toolbox = new Toolbox(loadConfig(settingsOf(dir ? { skills: [dir] } : options)));
  try {
    const { entries, diagnostics } = toolbox.catalog;
    if (dir && !entries.length && !diagnostics.length) return failure(dir, "There is no SKILL.md in this folder.");
    const onTools = await checkTools(toolbox);
    const paths = entries.map(({ path }) => path);
    return validateSkills(paths, [...diagnostics, ...onTools]);
  } finally {
    await toolbox.close();
  }
}

async function checkTools(toolbox: Toolbox): Promise<Diagnostic[]> {
  const diagnostics: Diagnostic[] = [];
  for (const { path, skill } of toolbox.catalog.entries) {
    if (!skill?.toolsModule || !toolbox.catalog.isTrusted(skill)) continue;
    try {
      const advice = adviceOnTools(await toolbox.localToolsOf(skill));
      for (const message of advice) diagnostics.push({ path, severity: "warning", message });
    } catch (error) {
      diagnostics.push({ path, severity: "error", message: messageOf(error) });
    }
  }
  return diagnostics;
}

function describe({ skills, diagnostics }: Validation): string {
  const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? "" : "s"}`;
  const errors = diagnostics.filter(({ severity }) => severity === "error").length;
  return [
    ...diagnostics.map(({ path, severity, message }) => `${severity}: ${path}: ${message}`),
    `${count(skills.length, "skill")} read, ${count(errors, "error")}, ${count(diagnostics.length - errors, "warning")}.`,
  ].join("\n");
}
