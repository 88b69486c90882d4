import type { Skill } from "../catalog/skill.js";
import { messageOf } from "../errors.js";
import { unsetVariables } from "../mcp/resolve-server.js";
import { ModelSource } from "../models/model-source.js";
import type { Toolbox } from "../tools/toolbox.js";

export interface Check {
  subject: string;
  /** A warning is something optional that has not been set up. */
  status: "ok" | "warning" | "error";
  detail: string;
}

/** Tries the model and each skill's servers and tools for real. */
export async function diagnose(toolbox: Toolbox): Promise<Check[]> {
  const { catalog, config, secrets } = toolbox;
  const checks = [
    await attempt("model", async () => {
      const { ok, detail } = await new ModelSource(config).check();
      return { status: ok ? "ok" : "error", detail };
    }),
  ];
  for (const skill of catalog.skills) checks.push(await attempt(skill.name, () => checkSkill(toolbox, skill)));
  for (const { path, severity, message } of catalog.diagnostics) {
    checks.push({ subject: path, status: severity, detail: message });
  }
  return checks.map((check) => ({ ...check, detail: secrets.redact(check.detail) }));
}

async function checkSkill(toolbox: Toolbox, skill: Skill): Promise<Omit<Check, "subject">> {
  const unset = Object.values(skill.servers).flatMap((server) => unsetVariables(server, toolbox.config.env));
  if (unset.length) return { status: "warning", detail: `set ${unset.join(", ")} to use it` };
  const { length } = await toolbox.toolsOf(skill);
  return { status: "ok", detail: `${length} ${length === 1 ? "tool" : "tools"}` };
}

async function attempt(subject: string, check: () => Promise<Omit<Check, "subject">>): Promise<Check> {
  return { subject, ...(await check().catch((error) => ({ status: "error" as const, detail: messageOf(error) }))) };
}
