// These are the checks of `skillgate doctor`.

import type { Skill } from "../../catalog/skill.js";
import { ModelSource } from "../../models/model-source.js";
import type { Runtime } from "../../runtime.js";
import { untrustedWarning } from "../../thread/binding.js";
import { homeFor, ownerOf } from "../../thread/homes.js";
import { missingForScripts } from "../../thread/missing-for-scripts.js";
import { installAdvice, Requirements } from "../../tools/requirements.js";
import { messageOf } from "../../util/errors.js";
import { sandboxStatus, tryPython } from "../../workspace/sandbox/sandbox.js";

export interface Check {
  subject: string;
  /** A warning is something optional that has not been set up. */
  status: "ok" | "warning" | "error";
  detail: string;
}

/** Tries the model and each skill's servers and tools for real. */
export async function diagnose(runtime: Runtime): Promise<Check[]> {
  const { catalog, config, secrets } = runtime;
  const checks = [
    await attempt("model", () => new ModelSource(config).check()),
    await attempt("sandbox", async () => {
      const { ok, detail } = await sandboxStatus();
      const fault = ok && (await tryPython());
      if (fault) return { status: "warning", detail: `${detail} works, but Python fails in it: ${fault}` };
      return { status: ok ? "ok" : "warning", detail };
    }),
  ];
  for (const skill of catalog.skills) checks.push(await attempt(skill.name, () => checkSkill(runtime, skill)));
  for (const { path, severity, message } of catalog.diagnostics) {
    checks.push({ subject: path, status: severity, detail: message });
  }
  return checks.map((check) => ({ ...check, detail: secrets.redact(check.detail) }));
}

async function checkSkill(runtime: Runtime, skill: Skill): Promise<Omit<Check, "subject">> {
  const home = homeFor(runtime, ownerOf(), skill);
  const requirements = new Requirements(runtime.config, runtime.catalog, () => home);
  const missing = requirements.missing(skill);
  const advice = requirements.installCommands(skill).map(installAdvice);
  if (missing.length) return { status: "warning", detail: [`missing ${missing.join(", ")}`, ...advice].join(" - ") };
  const lacked = await missingForScripts(skill, { config: runtime.config, home });
  const scripts = lacked.length ? `; its scripts lack ${lacked.join(", ")}` : "";
  if (runtime.catalog.awaitsTrust(skill)) return { status: "warning", detail: untrustedWarning(skill) + scripts };
  const { length } = await runtime.skillCode.toolsOf(skill);
  return { status: scripts ? "warning" : "ok", detail: `${length} ${length === 1 ? "tool" : "tools"}${scripts}` };
}

async function attempt(subject: string, check: () => Promise<Omit<Check, "subject">>): Promise<Check> {
  return { subject, ...(await check().catch((error) => ({ status: "error" as const, detail: messageOf(error) }))) };
}
