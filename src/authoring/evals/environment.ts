import type { Config } from "../../config/config.js";
import type { Runtime } from "../../runtime.js";
import type { Question } from "../../tools/pipeline/pending-call.js";
import { CallQueues, CallStarts } from "../../tools/pipeline/started-calls.js";
import type { Tool, ToolSource } from "../../tools/tool.js";

/** All that lies outside the agent in one run of a case: live, being recorded, or replayed. */
export interface EvalEnvironment extends Required<Pick<ToolSource, "toolsOf">> {
  /** What takes the place of a built-in tool that reaches outside the thread's state. */
  builtIn(tool: Tool): Tool;
  /** Answers in place of a person. */
  approves(question: Pick<Question, "name" | "args" | "kind">): boolean;
  /** What a reader of the result should know. */
  notes(): string[];
}

/** The runtime for one run: the shared catalog and search, with the run's own config and the environment's tools. */
export function runtimeIn(environment: EvalEnvironment, shared: Runtime, config: Config): Runtime {
  const source: ToolSource = {
    // These tools keep the user's own config, so the sandbox still hides the user's home.
    commonTools: (situation) =>
      shared.builtInTools.commonTools(situation).map((tool) => (tool.managesSkills ? tool : environment.builtIn(tool))),
    toolsOf: (skill, request) => environment.toolsOf(skill, request),
    knownToolNames: (skill) => shared.skillCode.knownToolNames(skill),
  };
  return {
    ...shared,
    // The settings are copied, because a run lowers `maxModelCalls`.
    config: { ...config, settings: { ...config.settings } },
    toolSources: [source],
    // Runs go on side by side, and all use one thread id.
    callStarts: new CallStarts(),
    callQueues: new CallQueues(),
  };
}

export function callKey(name: string, args: unknown): string {
  return `${name} ${JSON.stringify(args)}`;
}
