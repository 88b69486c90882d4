import type { RunnableConfig } from "@langchain/core/runnables";
import type { Command } from "@langchain/langgraph";
import type { Skill } from "../catalog/skill.js";
import type { CatalogView } from "../catalog/view.js";
import type { Caller } from "../config/caller.js";
import type { ToolPolicy } from "../config/settings.js";
import type { Emit } from "../telemetry/events.js";
import type { JsonSchema } from "../util/json-schema.js";
import type { Workspace } from "../workspace/workspace.js";
import type { Journal } from "./pipeline/pending-call.js";

export type ToolArguments = Record<string, unknown>;

export interface Attachment {
  mimeType: string;
  /** Base64. */
  data: string;
}

export interface ToolOutput {
  text: string;
  attachments?: Attachment[];
  /** A saved result, given because the tool failed. */
  isStale?: boolean;
  /** Changes to the thread's skills. */
  load?: string[];
  unload?: string[];
  /** What a host's tool returned beside its text, for the host's own use. */
  artifact?: unknown;
  command?: Command;
}

export interface ToolResult extends ToolOutput {
  ok: boolean;
  /** It failed, but may have taken effect. */
  isUnknown?: boolean;
  /** A rule or a person did not let it run. */
  isRefused?: boolean;
  /** Where its images were saved in the workspace. */
  images?: string[];
}

/** What a call may see and do. */
export interface CallScope {
  /** The loaded skills, and why any of them has no tools at present. */
  skills: readonly Skill[];
  toolsBySkill: ReadonlyMap<Skill, Tool[]>;
  outages: ReadonlyMap<Skill, string>;
  /** The tools that may run, by the names that the model knows. */
  tools: ReadonlyMap<string, Tool>;
  /** The skills that the caller may see. */
  catalog: CatalogView;
  /** Absent for the operator. */
  caller?: Caller;
  thread: string;
  /** Whose cached results these are. */
  user: string;
  workspace: Workspace;
  journal: Journal;
  /** Whether a call of that name succeeded earlier in the thread. */
  hasSucceeded(name: string): boolean;
  /** The step is being run again after a crash or a cancel, so its calls may already have taken effect. */
  isReplay: boolean;
  /** The calls that this one is made from, outermost first. */
  callers: readonly ToolCall[];
  emit: Emit;
  config: RunnableConfig;
}

/** What is learnt of a call while it runs, for its event. */
export interface Measures {
  retries: number;
  peakMegabytes?: number;
}

export interface CallContext extends CallScope {
  measures: Measures;
  callId: string;
  /** The name that the tool was called by. */
  toolName: string;
  /** Aborts at the deadline, or when the turn is cancelled. */
  signal: AbortSignal;
  /** Calls another tool, through the same path as a call from the model. */
  call(name: string, args: ToolArguments): Promise<ToolResult>;
}

/** A built-in, local, MCP or host tool. It reports a failure by throwing. */
export interface Tool extends ToolPolicy {
  /** Equal for two entries that reach the same code. */
  id: string;
  name: string;
  /** The server or skill that it comes from: the prefix when its own name is taken. */
  origin: string;
  /** The operator passed it in, and so allows it. */
  isFromHost?: boolean;
  /** The host's own agent runs it, and so decides whether it runs beside other calls. */
  isScheduledByHost?: boolean;
  /** LangChain's `returnDirect`. */
  endsTurn?: boolean;
  description: string;
  parameters: JsonSchema;
  readOnly: boolean;
  /** Gives a warning when no rule may stand in for a person's approval. */
  alwaysAsk?: () => Promise<string | undefined>;
  run(args: ToolArguments, context: CallContext): Promise<ToolOutput>;
}

export interface ToolCall {
  id: string;
  name: string;
  args: ToolArguments;
  /** What the model wrote, if that was not a JSON object. */
  unreadable?: string;
}

/** A tool of skillgate's own, with required string parameters unless `optional` adds others. */
export function builtInTool(
  tool: Omit<Tool, "id" | "origin" | "parameters">,
  required: string[],
  optional: Record<string, JsonSchema> = {},
): Tool {
  const properties = { ...Object.fromEntries(required.map((name) => [name, { type: "string" }])), ...optional };
  return { ...tool, id: tool.name, origin: "skillgate", parameters: { type: "object", properties, required } };
}
