import type { JsonSchema, ToolArguments } from "../tool.js";

export interface LocalToolContext {
  /** Aborts at the deadline, or when the turn is cancelled. */
  signal: AbortSignal;
  skillFolder: string;
}

/** One entry of the array that a skill's tools.ts exports by default. */
export interface LocalTool<Arguments = ToolArguments> {
  name: string;
  description: string;
  /** JSON Schema, or a zod schema. */
  parameters?: object;
  readOnly?: boolean;
  timeoutSeconds?: number;
  run(args: Arguments, context: LocalToolContext): unknown;
}

export type LocalToolSummary = Omit<LocalTool, "run" | "parameters"> & { parameters: JsonSchema };

export type ToWorker = { type: "describe" } | { type: "run"; tool: string; args: ToolArguments } | { type: "abort" };

export type FromWorker = { type: "done"; value: unknown } | { type: "failed"; message: string };
