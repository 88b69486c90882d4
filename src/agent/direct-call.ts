import { randomUUID } from "node:crypto";
import { SkillgateError } from "../errors.js";
import { callTool } from "../tools/call-tool.js";
import type { ToolCall, ToolResult } from "../tools/tool.js";
import type { Toolbox } from "../tools/toolbox.js";
import { deriveBinding } from "./binding.js";
import { loadSkill } from "./load-skills.js";
import { createStep } from "./step.js";

/** Loads one skill and calls one of its tools, with no model and no thread. */
export async function callDirectly(
  toolbox: Toolbox,
  skillName: string,
  { name, args }: Omit<ToolCall, "id">,
  signal: AbortSignal,
): Promise<ToolResult> {
  const start = createStep(toolbox, [], { messages: [] }, { signal });
  const skill = toolbox.catalog.get(skillName);
  const { load } = await loadSkill(start, skill);
  const step = { ...start, state: { ...start.state, loadedSkills: load } };
  const binding = await deriveBinding(step);
  const outage = binding.outages.get(skill);
  if (outage) throw new SkillgateError(outage);
  // People know a tool by its own name, even where the model is given another.
  const [boundName = name] = [...binding.tools].findLast(([, tool]) => tool.name === name) ?? [];
  return callTool(toolbox, { id: randomUUID(), name: boundName, args }, { ...step, ...binding });
}
