import { AIMessage } from "@langchain/core/messages";
import type { Skill } from "../catalog/skill.js";
import { marksOf } from "../context/message-metadata.js";
import type { Step } from "../context/step.js";
import { MAX_TOOLS } from "../tools/tool-names.js";
import { type Binding, deriveBinding } from "./binding.js";

function bindingOf(step: Step, loadedSkills: string[]): Promise<Binding> {
  return deriveBinding({ ...step, state: { ...step.state, loadedSkills } });
}

/** Binds the skills, dropping the least recently used until their tools fit. `justLoaded` count as the newest. */
export async function bindWithinLimit(
  step: Step,
  wanted: string[],
  justLoaded: string[],
): Promise<Binding & { evicted: Skill[] }> {
  let binding = await bindingOf(step, wanted);
  const evicted: Skill[] = [];
  while (binding.tools.size > MAX_TOOLS) {
    const { skills, toolsBySkill } = binding;
    const needs = (skill: Skill, other: Skill): boolean =>
      skill !== other && skill.dependencies.some(({ name }) => step.catalog.find(name) === other);
    const hasTools = (skill: Skill, depth = 0): boolean =>
      Boolean(toolsBySkill.get(skill)?.length) ||
      (depth < skills.length && skills.some((other) => needs(skill, other) && hasTools(other, depth + 1)));
    const [oldest] = skills
      .filter((skill) => hasTools(skill) && !skills.some((other) => needs(other, skill)))
      .map((skill) => ({
        skill,
        usedAt:
          skill.always || justLoaded.includes(skill.name) ? Number.MAX_SAFE_INTEGER : lastUse(step, skill, binding),
      }))
      .sort((a, b) => a.usedAt - b.usedAt);
    if (!oldest) break;
    evicted.push(oldest.skill);
    binding = await bindingOf(
      step,
      skills.flatMap((skill) => (skill === oldest.skill ? [] : [skill.name])),
    );
  }
  return { ...binding, evicted };
}

function lastUse({ state }: Step, skill: Skill, { tools, toolsBySkill }: Binding): number {
  const isOwn = (name: string): boolean =>
    toolsBySkill.get(skill)?.some(({ id }) => id === tools.get(name)?.id) === true;
  return state.messages.findLastIndex((message) => {
    const { loaded = [], ran = [] } = marksOf(message);
    const called = AIMessage.isInstance(message) ? (message.tool_calls ?? []).map(({ name }) => name) : [];
    return loaded.includes(skill.name) || [...called, ...ran].some(isOwn);
  });
}
