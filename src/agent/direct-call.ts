import { randomUUID } from "node:crypto";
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
  const { load } = await loadSkill(toolbox, toolbox.catalog.get(skillName), { skills: [], emit: () => {} });
  const step = createStep(toolbox, [], { messages: [], loadedSkills: load }, { signal });
  const binding = await deriveBinding(step);
  // People know a tool by its own name, even where the model is given another.
  const [boundName = name] = [...binding.tools].findLast(([, tool]) => tool.name === name) ?? [];
  return callTool(toolbox, { id: randomUUID(), name: boundName, args }, { ...step, ...binding });
}
