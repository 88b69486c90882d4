import type { Skill } from "../catalog/skill.js";
import type { Step } from "../context/step.js";
import type { Tool } from "../tools/tool.js";
import { nameTools } from "../tools/tool-names.js";
import { messageOf } from "../util/errors.js";
import { fixedTools, untrustedWarning } from "./load-skills.js";

export interface Binding {
  skills: Skill[];
  /** By the names that the model knows. */
  tools: Map<string, Tool>;
  toolsBySkill: Map<Skill, Tool[]>;
  /** Why a loaded skill has no tools at present. */
  outages: Map<Skill, string>;
}

/** Derives the tools from the loaded skills. Clients can write state, so only skills that the caller may use count. */
export async function deriveBinding(step: Step): Promise<Binding> {
  const { toolbox, hostTools, state, catalog, caller } = step;
  const skills = [...new Set(state.loadedSkills.flatMap((name) => catalog.find(name) ?? []))];
  const outages = new Map<Skill, string>();
  const toolsOf = async (skill: Skill): Promise<Tool[]> => {
    const own = await toolbox.toolsOf(skill, { caller }).catch((error) => {
      outages.set(skill, messageOf(error));
      return [];
    });
    if (toolbox.catalog.awaitsTrust(skill)) outages.set(skill, untrustedWarning(skill));
    return [...hostTools.filter((tool) => skill.includeTools.includes(tool.name)), ...own];
  };
  const toolsBySkill = new Map(await Promise.all(skills.map(async (skill) => [skill, await toolsOf(skill)] as const)));
  const tools = [...fixedTools(step, skills), ...[...toolsBySkill.values()].flat()];
  return { skills, outages, toolsBySkill, tools: nameTools(tools, state) };
}

/**
 * The binding, less any tool that the `skills` node did not bind for this model call. Each node derives it anew: state
 * holds only names, and the node may resume in another process, or after a role has been taken away.
 */
export async function currentBinding(step: Step): Promise<Binding> {
  const binding = await deriveBinding(step);
  const tools = new Map([...binding.tools].filter(([name]) => step.state.boundTools.includes(name)));
  return { ...binding, tools };
}
