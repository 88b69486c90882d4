import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { FinishedCall } from "../thread/calls.js";
import { type ThreadServices, ThreadSkills } from "../thread/thread-skills.js";
import type { Decision, Question } from "../tools/pipeline/pending-call.js";
import type { ToolArguments, ToolResult } from "../tools/tool.js";
import { SkillgateError } from "../util/errors.js";

interface DirectCall {
  skill: string;
  tool: string;
  args: ToolArguments;
  files: string[];
  signal: AbortSignal;
  /** Decides on a question, or throws. */
  decide(question: Question): Decision;
}

/** Loads one skill and calls one of its tools, with no model, in a workspace of its own. */
export async function callDirectly(
  services: ThreadServices,
  { signal, decide, ...request }: DirectCall,
): Promise<ToolResult & { files: string[] }> {
  const empty = new ThreadSkills(services, { id: `call-${randomUUID()}`, userId: "local", isCleanStart: true, signal });
  const { workspace } = empty;
  const copies = new Map<unknown, string>();
  for (const file of request.files) copies.set(file, await workspace.copyIn(file));
  const before = workspace.snapshot();

  const skill = empty.catalog.get(request.skill);
  const thread = empty.with({ loadedSkills: (await empty.load(skill, "user")).load });
  const { update, binding } = await thread.prepare();
  // People know a tool by its own name, and a file by the path that they gave.
  const name = [...binding.tools].findLast(([bound, tool]) => [bound, tool.name].includes(request.tool))?.[0];
  if (!name) {
    const known = `"${skill.name}" has no tool "${request.tool}". It has: ${[...binding.tools.keys()].join(", ")}.`;
    throw new SkillgateError(binding.outages.get(skill) ?? known);
  }
  const args = Object.fromEntries(
    Object.entries(request.args).map(([key, value]) => [key, copies.get(value) ?? value]),
  );

  const outcome = await thread.with(update).call({ id: "call", name, args }, { decide, isCapped: false });
  const files = workspace.changedSince(before).map((file) => join(workspace.folder, file));
  return { ...(outcome as FinishedCall).result, files };
}
