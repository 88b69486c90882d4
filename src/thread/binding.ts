import { skillKey } from "../catalog/names.js";
import type { Skill } from "../catalog/skill.js";
import type { Binding, Tool } from "../tools/tool.js";
import { MAX_TOOLS, nameTools } from "../tools/tool-names.js";
import { messageOf } from "../util/errors.js";
import type { ThreadSkills } from "./thread-skills.js";
import { mayHave } from "./tool-limits.js";

/** Derives the tools from the loaded skills. This is how a load unlocks a tool. */
export async function deriveBinding(thread: ThreadSkills, loadedSkills: readonly string[]): Promise<Binding> {
  const skills = thread.skillsNamed(loadedSkills);
  const outages = new Map<Skill, string>();
  const toolsOf = async (skill: Skill): Promise<Tool[]> => {
    const lists = await Promise.all(
      // The host's source is the last, and its tools come first so that they keep their names.
      thread.toolSources.toReversed().map((source) =>
        source.toolsOf?.(skill, thread.requester).catch((error) => {
          outages.set(skill, messageOf(error));
          return [];
        }),
      ),
    );
    if (thread.services.catalog.awaitsTrust(skill)) outages.set(skill, untrustedWarning(skill));
    return lists.flatMap((tools) => tools ?? []);
  };
  const toolsBySkill = new Map(await Promise.all(skills.map(async (skill) => [skill, await toolsOf(skill)] as const)));
  mergeSameEndpoints(toolsBySkill);
  const limiting = thread.options.subagent?.limitedBy ?? [];
  const tools = [...commonTools(thread, skills), ...[...toolsBySkill.values()].flat()].filter((tool) =>
    limiting.every((skill) => mayHave(skill, tool)),
  );
  return { skills, outages, toolsBySkill, tools: nameTools(tools, thread.state) };
}

/** Two skills may declare the same server. Each of its tools is then bound once, as the first skill gives it. */
function mergeSameEndpoints(toolsBySkill: Map<Skill, Tool[]>): void {
  const firsts = new Map<string, Tool>();
  const firstOf = (tool: Tool): Tool => {
    if (!tool.endpoint) return tool;
    if (!firsts.has(tool.endpoint)) firsts.set(tool.endpoint, tool);
    return firsts.get(tool.endpoint) as Tool;
  };
  for (const [skill, tools] of toolsBySkill) toolsBySkill.set(skill, tools.map(firstOf));
}

/** What is bound beside the skills' own tools: the built-in ones, then those of the host that no skill locks. */
export function commonTools(thread: ThreadSkills, loadedSkills: readonly Skill[]): Tool[] {
  const { services, options, state, catalog, workspace } = thread;
  const allSkills = services.catalog.viewFor(undefined, options.id, state.skillVersions).skills;
  const situation = {
    loadedSkills,
    catalog,
    allSkills,
    workspace,
    needsSearch: thread.needsSearch,
    canDelegate: thread.canDelegate,
    parentTools: options.subagent?.parentTools ?? [],
  };
  return thread.toolSources.flatMap((source) => source.commonTools?.(situation) ?? []);
}

export function untrustedWarning({ name }: Skill): string {
  return `The code of "${name}" is not trusted, so its tools are off. To allow it: skillgate trust ${skillKey(name)}`;
}

/** Binds the skills, evicting the least recently used until their tools fit. `justLoaded` count as the newest. */
export async function bindWithinLimit(
  thread: ThreadSkills,
  wanted: string[],
  justLoaded: string[],
): Promise<{ binding: Binding; evicted: Skill[] }> {
  let binding = await deriveBinding(thread, wanted);
  const evicted: Skill[] = [];
  while (binding.tools.size > MAX_TOOLS) {
    const oldest = leastRecentlyUsed(thread, binding, justLoaded);
    if (!oldest) break;
    evicted.push(oldest);
    const rest = binding.skills.flatMap((skill) => (skill === oldest ? [] : [skill.name]));
    binding = await deriveBinding(thread, rest);
  }
  return { binding, evicted };
}

/** Only a skill that frees tools is a candidate. */
function leastRecentlyUsed(thread: ThreadSkills, binding: Binding, justLoaded: string[]): Skill | undefined {
  const { skills, toolsBySkill } = binding;
  const hasTools = (skill: Skill, depth = 0): boolean =>
    Boolean(toolsBySkill.get(skill)?.length) ||
    (depth < skills.length && skills.some((other) => needs(thread, skill, other) && hasTools(other, depth + 1)));
  const candidates = byLastUse(thread, binding).flatMap(({ skill }) => (hasTools(skill) ? [skill] : []));
  const isNewest = ({ always, name }: Skill): boolean => always || justLoaded.includes(name);
  return candidates.find((skill) => !isNewest(skill)) ?? skills.find((skill) => candidates.includes(skill));
}

/** The loaded skills that no other one needs, each with the place in the history of its last use, oldest first. */
export function byLastUse(thread: ThreadSkills, binding: Binding): { skill: Skill; usedAt: number }[] {
  const { skills, tools, toolsBySkill } = binding;
  const history = thread.options.history?.() ?? [];
  const lastUse = (skill: Skill): number => {
    const isOwn = (name: string): boolean =>
      toolsBySkill.get(skill)?.some(({ id }) => id === tools.get(name)?.id) === true;
    return history.findLastIndex(
      ({ loadedSkills, calledTools }) => loadedSkills.includes(skill.name) || calledTools.some(isOwn),
    );
  };
  return skills
    .filter((skill) => !skills.some((other) => needs(thread, other, skill)))
    .map((skill) => ({ skill, usedAt: lastUse(skill) }))
    .sort((a, b) => a.usedAt - b.usedAt);
}

function needs({ catalog }: ThreadSkills, skill: Skill, other: Skill): boolean {
  return skill !== other && skill.dependencies.some(({ name }) => catalog.find(name) === other);
}
