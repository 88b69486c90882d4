import { skillKey } from "../catalog/names.js";
import type { Skill } from "../catalog/skill.js";
import { messageOf, SkillgateError } from "../errors.js";
import { builtInTool, type CallScope, type Tool, type ToolOutput } from "../tools/tool.js";
import type { Toolbox } from "../tools/toolbox.js";

/** Starts what the skill needs. If any of it fails, the skill is not loaded. */
export async function loadSkill(
  toolbox: Toolbox,
  skill: Skill,
  { skills, emit }: Pick<CallScope, "skills" | "emit">,
): Promise<ToolOutput> {
  const tools = await toolbox.toolsOf(skill).catch((error) => {
    throw new SkillgateError(`The skill "${skill.name}" could not be loaded. ${messageOf(error)}`);
  });
  if (skills.includes(skill)) return { text: `The skill "${skill.name}" is already loaded.` };
  emit({ type: "skill_loaded", skill: skill.name, tools: tools.map((tool) => tool.name) });
  return { text: `Loaded the skill "${skill.name}".`, load: [skill.name] };
}

export function loadSkillTool(toolbox: Toolbox): Tool {
  const { connectTimeoutSeconds, toolTimeoutSeconds } = toolbox.config.settings;
  return builtInTool(
    {
      name: "load_skill",
      description: "Load a skill: get its instructions and unlock its tools.",
      readOnly: true,
      timeoutSeconds: connectTimeoutSeconds + toolTimeoutSeconds,
      run: async ({ name }, context) => loadSkill(toolbox, toolbox.catalog.get(name as string), context),
    },
    ["name"],
  );
}

export const unloadSkillTool: Tool = builtInTool(
  {
    name: "unload_skill",
    description: "Unload a skill that is no longer needed, with its tools.",
    readOnly: true,
    async run({ name }, { skills, emit }) {
      const skill = skills.find((loaded) => skillKey(loaded.name) === skillKey(name as string));
      if (!skill) {
        throw new SkillgateError(`"${name}" is not loaded. Loaded: ${skills.map((loaded) => loaded.name).join(", ")}.`);
      }
      emit({ type: "skill_unloaded", skill: skill.name });
      return { text: `Unloaded the skill "${skill.name}" and its tools.`, unload: [skill.name] };
    },
  },
  ["name"],
);
