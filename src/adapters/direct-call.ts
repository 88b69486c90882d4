import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { createStep } from "../context/step.js";
import { deriveBinding } from "../thread/binding.js";
import { loadSkill } from "../thread/load-skills.js";
import { callTool } from "../tools/pipeline/call-tool.js";
import { type Decision, Paused, type Progress, type Question } from "../tools/pipeline/pending-call.js";
import type { Toolbox } from "../tools/sources/skill-code.js";
import type { ToolArguments, ToolResult } from "../tools/tool.js";
import { SkillgateError } from "../util/errors.js";
import { callScope } from "./graph/tools-node.js";

interface DirectCall {
  skill: string;
  tool: string;
  args: ToolArguments;
  files: string[];
  signal: AbortSignal;
  /** Decides on a question, or throws. `isOwn` is about the very call that the person typed. */
  decide(question: Question, isOwn: boolean): Decision;
}

/** Loads one skill and calls one of its tools, with no model, in a workspace of its own. */
export async function callDirectly(toolbox: Toolbox, request: DirectCall): Promise<ToolResult & { files: string[] }> {
  const configurable = { thread_id: `call-${randomUUID()}`, user_id: "local" };
  const start = createStep(toolbox, [], { messages: [] }, { signal: request.signal, configurable });
  const { workspace } = start;
  const copies = new Map<unknown, string>();
  for (const file of request.files) copies.set(file, await workspace.copyIn(file));
  const before = workspace.snapshot();

  const skill = toolbox.catalog.get(request.skill);
  const { load } = await loadSkill(start, skill, "user");
  const step = { ...start, state: { ...start.state, loadedSkills: load } };
  const binding = await deriveBinding(step);
  // People know a tool by its own name, and a file by the path that they gave.
  const name = [...binding.tools].findLast(([bound, tool]) => [bound, tool.name].includes(request.tool))?.[0];
  if (!name) {
    const known = `"${skill.name}" has no tool "${request.tool}". It has: ${[...binding.tools.keys()].join(", ")}.`;
    throw new SkillgateError(binding.outages.get(skill) ?? known);
  }
  const args = Object.fromEntries(
    Object.entries(request.args).map(([key, value]) => [key, copies.get(value) ?? value]),
  );

  const call = { id: "call", name, args };
  let progress: Progress | undefined;
  while (true) {
    const scope = callScope(step, binding, progress, false);
    try {
      const result = await callTool(toolbox, call, scope, { isCapped: false });
      return { ...result, files: workspace.changedSince(before).map((file) => join(workspace.folder, file)) };
    } catch (error) {
      if (!(error instanceof Paused)) throw error;
      progress = scope.journal.progress;
      for (const question of progress.questions) {
        progress.decisions[question.key] = request.decide(question, !/[/?]/.test(question.key));
      }
    }
  }
}
