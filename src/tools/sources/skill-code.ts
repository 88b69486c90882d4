import { Catalog } from "../../catalog/catalog.js";
import type { Diagnostic, Skill } from "../../catalog/skill.js";
import type { Caller } from "../../config/caller.js";
import type { Config } from "../../config/config.js";
import { isPersonal } from "../../mcp-client/resolve-server.js";
import type { SkillSearch } from "../../search/skill-search.js";
import type { AgentEvent, OnEvent } from "../../telemetry/events.js";
import { type EventLog, fileLog } from "../../telemetry/log.js";
import { Secrets } from "../../telemetry/secrets.js";
import { messageOf } from "../../util/errors.js";
import { CallQueues } from "../pipeline/call-queue.js";
import { Tickets } from "../pipeline/started-calls.js";
import type { Tool } from "../tool.js";
import { SkillTools } from "./running-code.js";
import { TrustGate } from "./trust-gate.js";

// A server that hangs must not hold up every step of a thread that has it loaded.
const RETRY_AFTER_MILLISECONDS = 60_000;
const REPORTS_AT_ONCE = 5;

/** The catalog and its running tools, shared by all threads. */
export class Toolbox {
  readonly catalog: Catalog;
  readonly secrets = new Secrets();
  readonly tickets = new Tickets();
  readonly callQueues = new CallQueues();
  readonly trustGate: TrustGate;
  readonly log: EventLog;
  readonly #tools: SkillTools;
  /** By path: the version of each skill whose code last worked, and the tools that it gave. */
  readonly #lastGood = new Map<string, { skill: Skill; toolNames: string[] }>();
  /** By path: each skill whose code may be running, even if only part of it started. */
  readonly #started = new Map<string, Skill>();
  readonly #failures = new WeakMap<Skill, { error: unknown; at: number }>();
  readonly #editFaults = new Map<string, Diagnostic>();
  #search: Promise<SkillSearch> | undefined;
  #hasListenerFailed = false;
  #reported = new Set<string>();

  constructor(
    readonly config: Config,
    private readonly onEvent?: OnEvent,
  ) {
    this.log = fileLog(config.home, config.settings.log);
    this.catalog = new Catalog(config);
    this.trustGate = new TrustGate(this.catalog);
    this.secrets.addNamed(config.env);
    this.#tools = new SkillTools(config, this.secrets);
  }

  /** A listener that throws or rejects costs one warning, never a turn. */
  notify(event: AgentEvent): void {
    (async () => this.onEvent?.(event))().catch((error) => {
      if (!this.#hasListenerFailed) process.emitWarning(`skillgate's onEvent failed: ${messageOf(error)}`);
      this.#hasListenerFailed = true;
    });
  }

  /** Takes in what has changed on disk, and ends the workers and servers of skills that were deleted or replaced. */
  async refresh(): Promise<void> {
    const { catalog } = this;
    catalog.refresh();
    for (const [path, skill] of this.#started) {
      if (catalog.find(skill.name)?.path === path || catalog.rollouts.nextOf(skill)?.path === path) continue;
      for (const records of [this.#started, this.#lastGood, this.#editFaults]) records.delete(path);
      await this.#tools.retireOthers({ ...skill, code: { files: [], stamp: "(none)" } });
    }
  }

  /** An untrusted skill gives none of its own. `isLoading` tries again at once after a failure. */
  async toolsOf(
    skill: Skill,
    { isLoading = false, caller }: { isLoading?: boolean; caller?: Caller } = {},
  ): Promise<Tool[]> {
    const mayRun = await this.trustGate.allows(skill);
    const failure = this.#failures.get(skill);
    const isResting = failure && !isLoading && Date.now() - failure.at < RETRY_AFTER_MILLISECONDS;
    try {
      if (isResting) throw failure.error;
      const tools = await this.#start(skill, mayRun, caller);
      this.#failures.delete(skill);
      this.#editFaults.delete(skill.path);
      if (mayRun) await this.#tools.retireOthers(skill);
      return tools;
    } catch (error) {
      // One user's missing credential is no fault of the skill.
      if (caller && Object.values({ ...this.config.settings.mcpServers, ...skill.servers }).some(isPersonal))
        throw error;
      if (!isResting) this.#failures.set(skill, { error, at: Date.now() });
      const earlier = this.#lastGood.get(skill.path)?.skill;
      if (!mayRun || !earlier || earlier.code.stamp === skill.code.stamp) throw error;
      const message = `${messageOf(error)} The last good version stays in use.`;
      this.#editFaults.set(skill.path, { path: skill.path, severity: "error", message });
      return this.#start(earlier, true, caller);
    }
  }

  /** The tool as it will run: with the operator's settings for it, by the name that it was called by or its own. */
  prepare(tool: Tool, name: string): Tool {
    const { toolSettings } = this.config.settings;
    return { ...tool, ...(toolSettings[name] ?? toolSettings[tool.name]) };
  }

  /** The names that the skill's tools had when it was last loaded in this process. */
  knownToolNames(skill: Skill): string[] {
    return this.#lastGood.get(skill.path)?.toolNames ?? [];
  }

  /** Errors in skills, and withheld settings, that nobody has been told of yet. */
  takeReports(): string[] {
    const diagnostics = [...this.catalog.diagnostics, ...this.#editFaults.values()];
    const current = diagnostics
      .filter(({ path, severity }) => severity === "error" || path === this.config.withheld?.path)
      .map(({ path, message }) => `${path}: ${message}`);
    const fresh = current.filter((report) => !this.#reported.has(report));
    this.#reported = new Set(current);
    const rest = fresh.splice(REPORTS_AT_ONCE).length;
    return rest ? [...fresh, `${rest} more skills have errors: run skillgate list.`] : fresh;
  }

  /** Imported on first use: a small catalog needs none. */
  search(): Promise<SkillSearch> {
    this.#search ??= import("../../search/skill-search.js").then(
      ({ SkillSearch }) => new SkillSearch(this.catalog, this.config, (skill) => this.knownToolNames(skill)),
    );
    return this.#search;
  }

  async close(): Promise<void> {
    await Promise.all([this.#tools.close(), this.#search?.then((search) => search.close())]);
    await this.log.flush();
  }

  async #start(skill: Skill, mayRun: boolean, caller?: Caller): Promise<Tool[]> {
    if (mayRun) this.#started.set(skill.path, skill);
    const tools = (
      await Promise.all([mayRun ? this.#tools.own(skill, caller) : [], this.#tools.shared(skill, caller)])
    ).flat();
    if (mayRun) this.#lastGood.set(skill.path, { skill, toolNames: tools.map((tool) => tool.name) });
    return tools;
  }
}
