// Everything that a model can call is a `Tool`. `builtin/` and `sources/` say where tools come from, and `pipeline/` is
// the one path that every call takes.
import type { Command } from "@langchain/langgraph";
import type { Skill } from "../catalog/skill.js";
import type { CatalogView } from "../catalog/view.js";
import type { Caller } from "../config/caller.js";
import type { ToolPolicy } from "../config/settings.js";
import type { Emit } from "../telemetry/events.js";
import type { Secrets } from "../telemetry/secrets.js";
import type { JsonSchema } from "../util/json-schema.js";
import type { Home } from "../workspace/home/home.js";
import type { CommandTurn } from "../workspace/sandbox/command-turns.js";
import type { Workspace } from "../workspace/workspace.js";
import type { PendingCall } from "./pipeline/pending-call.js";

/** A built-in, local, MCP or host tool. It reports a failure by throwing. */
export interface Tool extends ToolPolicy {
  /** Equal for two entries of a binding that reach the same code. It lasts, and holds no credential or user. */
  id: string;
  /** For an MCP tool, a hash of its server's resolved address, and its name. It depends on credentials, so never store it. */
  endpoint?: string;
  /** What its MCP server says about how to use its tools. */
  serverInstructions?: string;
  /** Its server wants a person to approve each call, so no rule allows it. */
  needsApproval?: boolean;
  name: string;
  /** The server or skill that it comes from, which is put in front when its own name is taken. */
  origin: string;
  description: string;
  parameters: JsonSchema;
  readOnly: boolean;
  isBuiltIn?: boolean;
  /** A built-in tool that is left out while a tool of the same name from anywhere else is bound. */
  givesWay?: boolean;
  /** What a small model is told in place of `description`. */
  smallModelDescription?: string;
  /** What other agents call this tool in `allowed-tools` and approval rules. */
  aliases?: string[];
  /** It only finds, loads or unloads skills. Evals record and replay every other tool. */
  managesSkills?: boolean;
  /** The operator passed it in, and so allows it. */
  isFromHost?: boolean;
  /** The host's own agent runs it, and so decides whether it runs beside other calls. */
  isScheduledByHost?: boolean;
  /** It only reads, but keeps its place among the calls of its reply, since they may change its files. */
  readsWorkspace?: boolean;
  /** It waits for the calls before it, but those after it do not wait for it. */
  isParallel?: boolean;
  /** It writes only through `writeUserFile`, so its arguments may hold `[redacted]`. */
  restoresSecrets?: boolean;
  /**
   * What a person must have allowed for this call, such as "variable API_KEY". With none, the call needs no approval.
   * By default a tool that is not read-only needs the permission to run that tool.
   */
  permissions?(args: ToolArguments, scope: CallScope): string[];
  /** Gives a warning when no rule may stand in for a person's approval. */
  alwaysAsk?: () => Promise<string | undefined>;
  run(args: ToolArguments, context: CallContext): Promise<ToolOutput>;
}

/** Where tools come from: skillgate itself, the host program, a skill's own code, or an eval's recording. */
export interface ToolSource {
  /** The tools that are bound in this situation without belonging to any one skill. */
  commonTools?(situation: Situation): Tool[];
  /** The tools that loading this skill unlocks. It throws if they cannot be started. */
  toolsOf?(skill: Skill, request: ToolRequest): Promise<Tool[]>;
  /** The names that the skill's tools had when it was last loaded. It starts nothing. */
  knownToolNames?(skill: Skill): string[];
}

/** The facts about a thread that decide which common tools are bound. */
export interface Situation {
  loadedSkills: readonly Skill[];
  /** The skills that the caller may use. */
  catalog: CatalogView;
  /** All skills, including those that a role hides from the caller. */
  allSkills: readonly Skill[];
  /** The catalog is too large to list in full. */
  needsSearch: boolean;
  /** There is a model for a sub-agent, and the limit on depth allows one. */
  canDelegate: boolean;
  /** In a sub-agent, the built-in tools that its parent has. */
  parentTools: readonly string[];
  workspace: Workspace;
}

export interface ToolRequest {
  /** Absent for the operator. */
  caller?: Caller;
  /** Whose connections to use. Absent where the host names no users. */
  userId?: string;
  /** The skill is being loaded now, so code that failed a moment ago is tried again at once. */
  isLoading?: boolean;
}

/** The tools that follow from a set of loaded skills. */
export interface Binding {
  skills: Skill[];
  /** By the names that the model knows. */
  tools: Map<string, Tool>;
  toolsBySkill: Map<Skill, Tool[]>;
  /** Why a loaded skill has no tools at present. */
  outages: Map<Skill, string>;
}

export type ToolArguments = Record<string, unknown>;

export interface ToolCall {
  id: string;
  name: string;
  args: ToolArguments;
  /** What the model wrote, if that was not a JSON object. */
  unreadable?: string;
}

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
  /** Whether a `[redacted]` in the text stands for a secret. If a tool does not say, any is taken to. */
  isRedacted?: boolean;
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

export interface Delegation {
  task: string;
  skills: string[];
}

/** What a call may ask of its thread's skills. `ThreadSkills` provides it. */
export interface SkillActions {
  /** Starts the skill's code, and gives the names to add to the thread. */
  load(skill: Skill, by: "model"): Promise<{ load: string[]; warnings: string[] }>;
  /** Sentences that name what the scripts of these skills use, and would not find. */
  missingNotes(names: readonly string[]): Promise<string[]>;
  /** Checks that the skill may go, and gives the name to remove from the thread. */
  unload(name: string): string;
  search(query: string, limit: number, by: "model"): Promise<Skill[]>;
  knownToolNames(skill: Skill): string[];
  /** Runs a sub-agent, and gives its conclusion. */
  delegate(job: Delegation, context: CallContext): Promise<ToolOutput>;
  /** What the person has allowed beyond a single call. */
  permissions(): string[];
  /** What the commands of this turn share. */
  commandTurn(): Promise<CommandTurn>;
  /** Whether a call of that name succeeded earlier in the thread. */
  hasSucceeded(toolName: string): boolean;
  /** Whether a secret was replaced in an earlier result of the thread. */
  hasSeenRedaction(): boolean;
}

/** Shows a call to the host's tracers. `work` gets the function for the calls that it makes in turn. */
export type TraceCall = (call: ToolCall, work: (inner?: TraceCall) => Promise<ToolResult>) => Promise<ToolResult>;

/** What a call may see and do. Only the binding's tools may run. */
export interface CallScope extends Binding {
  /** The skills that the caller may use. */
  catalog: CatalogView;
  /** Absent for the operator. */
  caller?: Caller;
  thread: string;
  /** Whose saved results these are. */
  user: string;
  workspace: Workspace;
  /** This user's lasting home for a skill. */
  homeOf(skill: Skill): Home;
  threadSkills: SkillActions;
  /** How far the model's call, and the calls that it makes in turn, have come. */
  pending: PendingCall;
  /** The call is being run again after a crash or a cancel, so it may already have taken effect. */
  isReplay: boolean;
  isInSubagent: boolean;
  /** In a sub-agent, the skills of its parent, whose files its task may name. They are not loaded here. */
  parentSkills: readonly Skill[];
  traceCall?: TraceCall;
  /** The calls that this one is made from, outermost first. */
  callers: readonly ToolCall[];
  emit: Emit;
  signal?: AbortSignal;
}

/** What is learnt of a call while it runs, for its event. */
export interface Measures {
  retries: number;
  peakMegabytes?: number;
}

export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

export interface CallContext extends CallScope {
  /** Shows that the call is getting on, and restarts its timeout. */
  reportProgress(progress: Progress): void;
  measures: Measures;
  secrets: Secrets;
  callId: string;
  /** The name that the tool was called by. */
  toolName: string;
  /** Aborts at the deadline, or when the turn is cancelled. */
  signal: AbortSignal;
  /** Calls another tool, through the same path as a call from the model. */
  call(name: string, args: ToolArguments): Promise<ToolResult>;
}
