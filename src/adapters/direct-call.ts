import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { FinishedCall } from "../thread/calls.js";
import { type ThreadServices, ThreadSkills } from "../thread/thread-skills.js";
import type { Decision, Question } from "../tools/pipeline/pending-call.js";
import type { ToolArguments, ToolResult } from "../tools/tool.js";
import { SkillgateError } from "../util/errors.js";
import { Workspace } from "../workspace/workspace.js";

interface DirectCall {
  skill: string;
  tool: string;
  args: ToolArguments;
  files: string[];
  signal: AbortSignal;
  /** Decides on a question, or throws. */
  decide(question: Question): Decision;
}

/** Loads one skill and calls one of its tools, with no model, in a workspace of its own or the user's folder. */
export async function callDirectly(
  services: ThreadServices,
  request: DirectCall,
): Promise<ToolResult & { files: string[] }> {
  const empty = new ThreadSkills(services, {
    id: `call-${randomUUID()}`,
    userId: "local",
    isCleanStart: true,
    signal: request.signal,
  });
  const { workspace } = empty;
  // The clean-up goes through this one, so it cannot reach a folder of the user's.
  const own = new Workspace(services.config.workspaceHome, empty.options.id);
  const copies = new Map<unknown, string>();
  let copied = own.snapshot();
  try {
    for (const file of request.files) {
      copies.set(file, await workspace.copyIn(file));
      copied = own.snapshot();
    }
    const before = workspace.snapshot();
    // People know a file by the path that they gave.
    const args = Object.entries(request.args).map(([key, value]) => [key, copies.get(value) ?? value]);
    const result = await loadAndCall(empty, { ...request, args: Object.fromEntries(args) });
    return { ...result, files: workspace.changedSince(before).map((file) => join(workspace.folder, file)) };
  } finally {
    await empty.endTurn();
    // Only what the call made is kept, since no later turn can use the copies.
    const made = own.changedSince(copied);
    if (made.length === 0) await own.delete();
    else {
      for (const copy of copied.keys()) if (!made.includes(copy)) await rm(join(own.folder, copy), { force: true });
      await own.deleteWorkingData();
    }
  }
}

async function loadAndCall(empty: ThreadSkills, { args, decide, ...request }: DirectCall): Promise<ToolResult> {
  const skill = empty.catalog.get(request.skill);
  const thread = empty.with({ loadedSkills: (await empty.load(skill, "user")).load });
  const { update, binding } = await thread.prepare();
  // People know a tool by its own name.
  const name = [...binding.tools].findLast(([bound, tool]) => [bound, tool.name].includes(request.tool))?.[0];
  if (!name) {
    const known = `"${skill.name}" has no tool "${request.tool}". It has: ${[...binding.tools.keys()].join(", ")}.`;
    throw new SkillgateError(binding.outages.get(skill) ?? known);
  }
  const outcome = await thread.with(update).call({ id: "call", name, args }, { decide, isCapped: false });
  return (outcome as FinishedCall).result;
}
