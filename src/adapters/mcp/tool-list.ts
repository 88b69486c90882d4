import type { Tool as ListedTool } from "@modelcontextprotocol/server";
import type { Skill } from "../../catalog/skill.js";
import type { ThreadSkills } from "../../thread/thread-skills.js";
import type { Binding, Tool } from "../../tools/tool.js";

export type { ListedTool };

/** The skills on offer, or for a large catalog the way to find them. */
export function catalogText(thread: ThreadSkills): string {
  const { prompt, isPartial } = thread.listing;
  // The hint comes first, because a client cuts the end.
  const hint = thread.needsSearch ? "If this list is cut off, find the other skills with search_skills.\n" : "";
  return isPartial
    ? "There are more skills than can be listed. When one may fit the request, find it with search_skills, then call load_skill with its name."
    : hint + prompt;
}

export function toolList(thread: ThreadSkills, { tools }: Binding): ListedTool[] {
  return [...tools].map(([name, tool]) => ({
    // Many clients never show a server's instructions to their model, but all show its tools.
    ...definitionOf(name, tool, tool.id === "load_skill" ? `\n\n${catalogText(thread)}` : ""),
    annotations: { readOnlyHint: Boolean(tool.readOnly), ...(tool.idempotent && { idempotentHint: true }) },
  }));
}

/** For a client that never lists again: these skills' tools, and any of ours that it may not know. */
export function describeUnlocked(before: Binding, after: Binding, skills: Skill[]): string[] {
  const idsOf = (some: Skill[]): Set<string> =>
    new Set(some.flatMap((skill) => after.toolsBySkill.get(skill) ?? []).map(({ id }) => id));
  const ids = idsOf(skills);
  // A load that ran beside this call names its own tools. Here they would pass for these skills'.
  const theirs = idsOf(after.skills.filter(({ name }) => !before.skills.some((skill) => skill.name === name)));
  const comesWithSkills = ({ isBuiltIn, id }: Tool): boolean =>
    skills.length > 0 && isBuiltIn === true && !["load_skill", "search_skills", "call_tool"].includes(id);
  const lines = [...after.tools]
    .filter(
      ([name, tool]) => ids.has(tool.id) || comesWithSkills(tool) || !(before.tools.has(name) || theirs.has(tool.id)),
    )
    .map(([name, tool]) => JSON.stringify(definitionOf(name, tool)));
  const heading = "These tools are unlocked. If your list of tools lacks one, call it through call_tool.";
  return lines.length ? [[heading, ...lines].join("\n")] : [];
}

function definitionOf(name: string, { description = "", parameters }: Tool, more = ""): ListedTool {
  return { name, description: description + more, inputSchema: { ...parameters, type: "object" } };
}
