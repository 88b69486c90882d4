import type { ToolPolicy } from "../../../config/settings.js";
import type { JsonSchema } from "../../../util/json-schema.js";
import type { ToolArguments } from "../../tool.js";

export interface LocalToolContext {
  /** Aborts at the deadline, or when the turn is cancelled. */
  signal: AbortSignal;
  skillFolder: string;
  /** Calls another tool that is bound. Gives its result, parsed if it is JSON, and throws if it failed. */
  call<Result = unknown>(name: string, args?: ToolArguments): Promise<Result>;
  /** The real path of a file of the workspace or of a loaded skill. Throws for any other. */
  resolvePath(path: string): Promise<string>;
  /** Writes a file in the workspace. */
  writeFile(path: string, content: string | Uint8Array): Promise<void>;
}

/** One entry of the array that a skill's tools.ts exports by default. */
export interface LocalTool<Arguments = ToolArguments> extends ToolPolicy {
  name: string;
  description: string;
  /** JSON Schema, or a zod schema. */
  parameters?: object;
  readOnly?: boolean;
  run(args: Arguments, context: LocalToolContext): unknown;
}

export type LocalToolSummary = Omit<LocalTool, "run" | "parameters"> & { parameters: JsonSchema };

/** The part of the context that the main thread carries out. */
export type Services = Pick<LocalToolContext, "resolvePath" | "writeFile"> & {
  call(name: string, args?: ToolArguments): Promise<unknown>;
};

export type Outcome = { value: unknown } | { error: string };
export type Job = { type: "describe" } | { type: "run"; tool: string; args: ToolArguments };
export type ToWorker = Job | { type: "abort" } | ({ type: "served"; id: number } & Outcome);
export type FromWorker =
  ({ type: "done" } & Outcome) | { type: "need"; id: number; service: keyof Services; args: unknown[] };
