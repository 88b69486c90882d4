import type { Skill } from "../../catalog/skill.js";
import type { Question } from "../../tools/pipeline/pending-call.js";
import type { Tool } from "../../tools/tool.js";

/** All that lies outside the agent in one run of a case: live, being recorded, or replayed. */
export interface World {
  toolsOf(skill: Skill, isLoading: boolean): Promise<Tool[]>;
  /** What takes the place of one of our own file or command tools. */
  builtIn(tool: Tool): Tool;
  /** Answers in place of a person. */
  approves(question: Omit<Question, "key" | "argsSchema">): boolean;
  /** What a reader of the result should know. */
  notes(): string[];
}

export function callKey(name: string, args: unknown): string {
  return `${name} ${JSON.stringify(args)}`;
}
