import { z } from "zod";
import { skillKey } from "../../catalog/names.js";
import { wantsSubagents } from "../../catalog/subagents.js";
import { SkillgateError } from "../../util/errors.js";
import { type BuiltInTool, builtInTool } from "./built-in-tool.js";

export const delegateTool: BuiltInTool = builtInTool({
  name: "delegate",
  aliases: ["Task", "Agent"],
  description:
    "Give a task to a sub-agent (what other products call Task or Agent). It shares the workspace, sees nothing of this " +
    "conversation, starts with the given skills loaded (give a subagent_type there), and returns its conclusion. Calls in one reply run in parallel.",
  parameters: z.object({ task: z.string().min(1), skills: z.array(z.string()).optional() }),
  readOnly: false,
  isParallel: true,
  givesWay: true,
  // Each call that the sub-agent makes is approved by itself.
  permissions: () => [],
  isBound: ({ canDelegate, loadedSkills }, { settings }) =>
    canDelegate && (settings.subagents.enabled || loadedSkills.some((skill) => skill.isStub || wantsSubagents(skill))),
  timeoutSeconds: ({ settings }) => settings.subagents.timeoutSeconds,
  run({ task, skills: wanted = [] }, context) {
    const { catalog, skills: loaded, callers, threadSkills } = context;
    if (callers.length) throw new SkillgateError("Only the model can call delegate.");
    // A plugin's command means its own plugin's agent, and Claude Code's "general-purpose" is one with no skill.
    const plugins = loaded.flatMap(({ metadata }) => metadata.plugin ?? []).reverse();
    const skills = wanted
      .filter((name) => name !== "general-purpose" || catalog.find(name))
      .map((name) => catalog.findAgent(name, plugins) ?? catalog.get(name));
    const forUser = skills.find(({ userOnly, name }) => userOnly && !loaded.some((skill) => skill.name === name));
    if (forUser) throw new SkillgateError(`Only the user can load "${forUser.name}", with /${skillKey(forUser.name)}.`);
    return threadSkills.delegate({ task, skills: skills.map(({ name }) => name) }, context);
  },
});
