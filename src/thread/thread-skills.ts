// This folder owns a thread's skills: which are loaded, which tools they unlock, and which calls wait for a person. It
// knows nothing of graphs or messages. Every way in is an adapter that stores the state and calls `ThreadSkills`.
import { type Listing, listingOf } from "../catalog/listing.js";
import type { Skill } from "../catalog/skill.js";
import { withForkStubs } from "../catalog/subagents.js";
import type { CatalogView } from "../catalog/view.js";
import type { Caller } from "../config/caller.js";
import type { Settings } from "../config/settings.js";
import type { SkillSearch } from "../search/skill-search.js";
import type { EventHub } from "../telemetry/event-hub.js";
import type { EventBody, LoadCause, OnEvent } from "../telemetry/events.js";
import { Secrets } from "../telemetry/secrets.js";
import type { CallServices } from "../tools/pipeline/call-tool.js";
import { type Decision, type Question, withDecisions } from "../tools/pipeline/pending-call.js";
import type { CallQueues, CallStarts } from "../tools/pipeline/started-calls.js";
import type {
  Binding,
  CallContext,
  Delegation,
  SkillActions,
  ToolCall,
  ToolOutput,
  ToolRequest,
  ToolSource,
  TraceCall,
} from "../tools/tool.js";
import { isBoundAs } from "../tools/tool-names.js";
import { fingerprintOf } from "../util/fingerprint.js";
import type { CommandTurn, CommandTurns } from "../workspace/sandbox/command-turns.js";
import { Workspace } from "../workspace/workspace.js";
import { deriveBinding } from "./binding.js";
import { type CallOptions, type CallOutcome, runCall } from "./calls.js";
import { checkUnload, type Load, loadSkill } from "./loading.js";
import { missingNotes } from "./missing-for-scripts.js";
import { grantedPermissions, rememberPermissions } from "./permissions.js";
import { type Prepared, prepareStep } from "./prepare.js";
import { type Activity, applyUpdate, readState, type SkillsState, type SkillsUpdate } from "./state.js";

const LOGGED_SEARCH_RESULTS = 8;

/** The services that all threads share. `runtime.ts` builds them. */
export interface ThreadServices extends CallServices {
  events: EventHub;
  toolSources: readonly ToolSource[];
  callStarts: CallStarts;
  callQueues: CallQueues;
  commandTurns: CommandTurns;
  search(): Promise<SkillSearch>;
  /** Takes in what has changed on disk. */
  refresh(): Promise<void>;
  /** Errors in skills, and withheld settings, that nobody has been told of yet. */
  takeNewProblems(): string[];
}

export type RunSubagent = (parent: ThreadSkills, job: Delegation, context: CallContext) => Promise<ToolOutput>;

export interface Subagent {
  depth: number;
  /** It starts with these skills loaded. */
  skills: string[];
  /** The skills of the agents above it. It may use their files and homes. */
  parentSkills: string[];
  /** The built-in tools that its parent has. */
  parentTools: string[];
  /** The skills whose tool limits bind it: those that it, and each sub-agent above it, started with. */
  limitedBy: Skill[];
  maxModelCalls: number;
  /** Its commands belong to the main agent's turn, and so share that turn's hosts and servers. */
  turnOwner: string;
}

export interface ThreadOptions {
  id: string;
  /** The agent's place in a parent graph, whose parallel branches may each run it. */
  namespace?: string;
  /** The namespace only keeps calls from waiting for each other, so their commands still share one turn. */
  isNamespacePerCall?: boolean;
  /** Any id that stays the same through one turn. The trace id is made from it. */
  turn?: string;
  /** Absent for the operator. */
  caller?: Caller;
  /** Who owns the thread. Where the host names nobody, each thread has its own saved results, and all share MCP servers. */
  userId?: string;
  /** The user's IANA time zone, if the client has named it. */
  timeZone?: string;
  state?: Partial<SkillsState>;
  history?: () => Activity[];
  /** The tools that this way in adds to the runtime's. */
  toolSource?: ToolSource;
  /** The client may cut a list of skills that is longer than this, so search is then offered too. */
  maxListingCharacters?: number;
  /** No earlier run of this thread can have been cut short, so no call is a replay. */
  isCleanStart?: boolean;
  /** The loads already reported in this step, for an adapter that opens the thread once for each of its parallel calls. */
  reportedLoads?: Set<string>;
  /** Absent where the adapter has no model that can work as a sub-agent. */
  runSubagent?: RunSubagent;
  /** Set when this is a sub-agent. */
  subagent?: Subagent;
  /** Changes or drops each event, as a sub-agent's are put beneath the call that started it. */
  mapEvent?(event: EventBody): EventBody | undefined;
  traceCall?: TraceCall;
  signal?: AbortSignal;
  onEvent?: OnEvent;
}

/** One thread at one step. It never changes its own state: its methods give updates, which the adapter stores. */
export class ThreadSkills implements SkillActions {
  readonly state: SkillsState;
  readonly workspace: Workspace;
  readonly toolSources: readonly ToolSource[];
  readonly reportedLoads: Set<string>;
  /** The thread and its namespace. */
  readonly branch: string;
  readonly #trace: string;
  readonly #secrets: Secrets;
  #bound: Promise<Binding> | undefined;

  constructor(
    readonly services: ThreadServices,
    readonly options: ThreadOptions,
  ) {
    const { id, namespace = "", turn = "", caller, toolSource } = options;
    this.state = readState(options.state);
    this.workspace = Workspace.of(services.config, id);
    this.toolSources = toolSource ? [...services.toolSources, toolSource] : services.toolSources;
    this.reportedLoads = options.reportedLoads ?? new Set();
    this.branch = JSON.stringify([id, namespace]);
    this.#trace = fingerprintOf(id, turn).slice(0, 16);
    this.#secrets = new Secrets(services.secrets);
    for (const token of Object.values(caller?.credentials ?? {})) this.#secrets.addWord(token);
  }

  get settings(): Settings {
    return this.services.config.settings;
  }

  /** The skills that this caller may use, in the versions that this thread has. */
  get catalog(): CatalogView {
    const view = this.services.catalog.viewFor(this.options.caller, this.options.id, this.state.skillVersions);
    // A sub-agent is already the separate context that a forked skill asks for.
    return this.canDelegate && !this.options.subagent ? withForkStubs(view) : view;
  }

  get canDelegate(): boolean {
    const { runSubagent, subagent } = this.options;
    return runSubagent !== undefined && (subagent?.depth ?? 0) < this.settings.subagents.maxDepth;
  }

  get listing(): Listing {
    return listingOf(this.catalog, this.settings.catalogTokens);
  }

  get needsSearch(): boolean {
    const { isPartial, prompt } = this.listing;
    return isPartial || prompt.length > (this.options.maxListingCharacters ?? Number.POSITIVE_INFINITY);
  }

  /** Who is asking for a skill's tools. */
  get requester(): ToolRequest {
    const { caller, userId } = this.options;
    return { caller, userId: caller?.identity ?? userId };
  }

  /** Clients can write state, so only names that the caller may use count. */
  skillsNamed(names: readonly string[] = this.state.loadedSkills): Skill[] {
    const { catalog } = this;
    return [...new Set(names.flatMap((name) => catalog.find(name) ?? []))];
  }

  /** The same thread with the update applied. */
  with(update: SkillsUpdate): ThreadSkills {
    return new ThreadSkills(this.services, { ...this.options, state: applyUpdate(this.state, update) });
  }

  /** Settles which skills are loaded, and binds their tools. `request` is the user's message, when a turn begins. */
  prepare(request?: string): Promise<Prepared> {
    return prepareStep(this, request);
  }

  load(skill: Skill, by: LoadCause): Promise<Load> {
    return loadSkill(this, skill, by);
  }

  missingNotes(names: readonly string[]): Promise<string[]> {
    return missingNotes(this, names);
  }

  unload(name: string): string {
    return checkUnload(this, name);
  }

  /**
   * The tools that may run now: those that `prepare` bound and that a loaded skill still gives. They are derived anew,
   * because the thread may have resumed in another process, or after a role was taken away.
   */
  tools(): Promise<Binding> {
    // While a person was deciding, the skill may have been rolled back or removed.
    if (!this.#bound && Object.keys(this.state.waiting).length > 0) this.services.catalog.refresh();
    this.#bound ??= deriveBinding(this, this.state.loadedSkills).then((binding) => ({
      ...binding,
      tools: new Map([...binding.tools].filter(([name, tool]) => isBoundAs(name, tool, this.state))),
    }));
    return this.#bound;
  }

  /** Notes that the model has just asked for these calls, so that their first run is not taken for a replay. */
  announceCalls(callIds: string[]): void {
    this.services.callStarts.announce(this.branch, callIds);
  }

  /** Runs a call, or goes on with one that was waiting. */
  call(call: ToolCall, options?: CallOptions): Promise<CallOutcome> {
    return runCall(this, call, options);
  }

  get openQuestions(): Question[] {
    return Object.values(this.state.waiting).flatMap(({ questions }) => questions);
  }

  /** Records one decision for each open question. The update must be stored before the calls run again. */
  resume(decisions: Decision[]): SkillsUpdate {
    const questions = this.openQuestions;
    const decided = Object.entries(this.state.waiting).map(([id, pending]) => [
      id,
      withDecisions(pending, (question) => decisions[questions.indexOf(question)]),
    ]);
    this.announceCalls(Object.keys(this.state.waiting));
    return { waiting: Object.fromEntries(decided), permissions: rememberPermissions(this, questions, decisions) };
  }

  /** The best skills for a query among those that the caller may use. With `by`, the search is logged. */
  async search(query: string, limit: number, by?: "shortlist" | "model"): Promise<Skill[]> {
    const startedAt = performance.now();
    // The index is of all skills, and a role may hide any number of the best.
    const hidden = Math.max(0, this.services.catalog.skills.length - this.catalog.skills.length);
    const matches = await (await this.services.search()).rank(query, limit + hidden);
    const skills = this.skillsNamed(matches.map(({ skill }) => skill.name)).slice(0, limit);
    const found = skills.slice(0, LOGGED_SEARCH_RESULTS).map(({ name }) => name);
    if (by) this.emit({ type: "search", by, found, milliseconds: Math.round(performance.now() - startedAt), query });
    return skills;
  }

  knownToolNames(skill: Skill): string[] {
    return this.toolSources.flatMap((source) => source.knownToolNames?.(skill) ?? []);
  }

  delegate(job: Delegation, context: CallContext): Promise<ToolOutput> {
    return (this.options.runSubagent as RunSubagent)(this, job, context);
  }

  permissions(): string[] {
    return grantedPermissions(this);
  }

  get turnOwner(): string {
    const { id, isNamespacePerCall, subagent } = this.options;
    return subagent?.turnOwner ?? (isNamespacePerCall ? id : this.branch);
  }

  commandTurn(): Promise<CommandTurn> {
    return this.services.commandTurns.open(this.turnOwner, this.#trace);
  }

  /** Ends what the turn's commands have left running. The turn outlasts a sub-agent. */
  async endTurn(): Promise<void> {
    if (!this.options.subagent) await this.services.commandTurns.end(this.turnOwner);
  }

  hasSucceeded(toolName: string): boolean {
    return this.options.history?.().some(({ succeededTools }) => succeededTools.includes(toolName)) ?? false;
  }

  hasSeenRedaction(): boolean {
    return this.options.history?.().some(({ isRedacted }) => isRedacted) ?? false;
  }

  /** A private event reaches the operator, and not the client. */
  readonly emit = (event: EventBody, { isPrivate = false } = {}): void => {
    const { id: thread, onEvent, mapEvent } = this.options;
    const body = mapEvent ? mapEvent(event) : event;
    const toClient = isPrivate ? undefined : onEvent;
    if (body) this.services.events.publish(body, { thread, trace: this.#trace, secrets: this.#secrets, toClient });
  };
}
