import picomatch from "picomatch";
import type { Skill } from "../catalog/skill.js";
import type { Tool } from "../tools/tool.js";

/** Whether a sub-agent that was started with this skill may have the tool, by its `tools` and `disallowedTools`. */
export function mayHave({ toolLimits }: Skill, tool: Tool): boolean {
  const { only, never = [] } = toolLimits ?? {};
  // A rule on arguments, such as Bash(git:*), cannot be kept, so it allows nothing and forbids the whole tool.
  if (never.some((rule) => names(rule.replace(/\(.*/, ""), tool))) return false;
  return only?.some((rule) => !rule.includes("(") && names(rule, tool)) ?? true;
}

function names(rule: string, { name, origin, aliases = [], managesSkills, endpoint }: Tool): boolean {
  const spellings = [name, ...aliases];
  if (managesSkills) spellings.push("Skill");
  if (endpoint) spellings.push(`mcp__${origin}`, `mcp__${origin}__${name}`);
  // Claude Code calls a plugin's server plugin_PLUGIN_SERVER.
  const pattern = rule.replace(/^mcp__plugin_[^_]+_/, "mcp__");
  return pattern !== "" && spellings.some((spelling) => picomatch.isMatch(spelling, pattern, { nonegate: true }));
}
