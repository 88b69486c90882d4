import type { RunnableConfig } from "@langchain/core/runnables";
import type { Command } from "@langchain/langgraph";
import type { Skill } from "../catalog/skill.js";
import type { Emit } from "../events.js";

export type JsonSchema = Record<string, unknown>;
export type ToolArguments = Record<string, unknown>;

export interface ToolOutput {
  text: string;
  /** Changes to the thread's skills. */
  load?: string[];
  unload?: string[];
  /** What a host's tool returned beside its text, for the host's own use. */
  artifact?: unknown;
  command?: Command;
}

export interface ToolResult extends ToolOutput {
  ok: boolean;
}

/** What a call may see and do. */
export interface CallScope {
  /** The loaded skills. */
  skills: readonly Skill[];
  /** The tools that may run, by the names that the model knows. */
  tools: ReadonlyMap<string, Tool>;
  emit: Emit;
  config: RunnableConfig;
}

export interface CallContext extends CallScope {
  callId: string;
  /** Aborts at the deadline, or when the turn is cancelled. */
  signal: AbortSignal;
}

/** A built-in, local, MCP or host tool. It reports a failure by throwing. */
export interface Tool {
  /** Equal for two entries that reach the same code. */
  id: string;
  name: string;
  /** The server or skill that it comes from: the prefix when its own name is taken. */
  origin: string;
  description: string;
  parameters: JsonSchema;
  readOnly: boolean;
  timeoutSeconds?: number;
  run(args: ToolArguments, context: CallContext): Promise<ToolOutput>;
}

export interface ToolCall {
  id: string;
  name: string;
  args: ToolArguments;
}

/** A tool of skillgate's own, with required string parameters unless `optional` adds others. */
export function builtInTool(
  tool: Pick<Tool, "name" | "description" | "readOnly" | "timeoutSeconds" | "run">,
  required: string[],
  optional: Record<string, JsonSchema> = {},
): Tool {
  const properties = { ...Object.fromEntries(required.map((name) => [name, { type: "string" }])), ...optional };
  return { ...tool, id: tool.name, origin: "skillgate", parameters: { type: "object", properties, required } };
}
