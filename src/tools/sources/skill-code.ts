import type { Catalog } from "../../catalog/catalog.js";
import type { Diagnostic, Skill } from "../../catalog/skill.js";
import type { Config } from "../../config/config.js";
import { isPersonal } from "../../mcp-client/resolve-server.js";
import type { Secrets } from "../../telemetry/secrets.js";
import { messageOf } from "../../util/errors.js";
import type { Tool, ToolRequest, ToolSource } from "../tool.js";
import { RunningCode } from "./running-code.js";
import type { TrustGate } from "./trust-gate.js";

/** A server that hangs must not hold up every step of a thread that has it loaded. */
const BACK_OFF_MILLISECONDS = 60_000;

/**
 * The source of the tools in skills' `tools.ts` and MCP servers. It runs only trusted code, backs off after a failure,
 * and keeps the last good version in use when an edit breaks a skill.
 */
export class SkillCode implements ToolSource {
  readonly #running: RunningCode;
  /** By path: the version of each skill whose code last worked, and the tools that it gave. */
  readonly #lastGood = new Map<string, { skill: Skill; toolNames: string[] }>();
  /** By path: each skill whose code may be running, even if only part of it started. */
  readonly #started = new Map<string, Skill>();
  /** By user, because the failure of one user's server says nothing about another's. */
  readonly #failures = new WeakMap<Skill, Map<string | undefined, { error: unknown; at: number }>>();
  readonly #brokenEdits = new Map<string, Diagnostic>();

  constructor(
    private readonly config: Config,
    private readonly catalog: Catalog,
    secrets: Secrets,
    private readonly trustGate: TrustGate,
  ) {
    this.#running = new RunningCode(config, secrets);
  }

  /** The edits that broke a skill's code. */
  get diagnostics(): Diagnostic[] {
    return [...this.#brokenEdits.values()];
  }

  /** An untrusted skill gives none of its own tools, only those of the operator's servers that it names. */
  async toolsOf(skill: Skill, request: ToolRequest = {}): Promise<Tool[]> {
    const { isLoading = false, caller, userId } = request;
    const mayRun = await this.trustGate.allows(skill);
    const failures = this.#failures.get(skill) ?? new Map();
    this.#failures.set(skill, failures);
    for (const [user, { at }] of failures) if (Date.now() - at >= BACK_OFF_MILLISECONDS) failures.delete(user);
    const failure = failures.get(userId);
    const isBackingOff = failure && !isLoading;
    try {
      if (isBackingOff) throw failure.error;
      const tools = await this.#start(skill, mayRun, request);
      failures.delete(userId);
      this.#brokenEdits.delete(skill.path);
      if (mayRun) await this.#running.stop(skill.path, { except: skill.code.stamp });
      return tools;
    } catch (error) {
      // One user's missing credential is no fault of the skill.
      if (caller && Object.values({ ...this.config.settings.mcpServers, ...skill.servers }).some(isPersonal))
        throw error;
      if (!isBackingOff) failures.set(userId, { error, at: Date.now() });
      const earlier = this.#lastGood.get(skill.path)?.skill;
      if (!mayRun || !earlier || earlier.code.stamp === skill.code.stamp) throw error;
      const message = `${messageOf(error)} The last good version stays in use.`;
      this.#brokenEdits.set(skill.path, { path: skill.path, severity: "error", message });
      return this.#start(earlier, true, request);
    }
  }

  knownToolNames(skill: Skill): string[] {
    return this.#lastGood.get(skill.path)?.toolNames ?? [];
  }

  /** Ends the workers and servers of skills that have been deleted or replaced. */
  async stopRemovedSkills(): Promise<void> {
    const { catalog } = this;
    for (const [path, skill] of this.#started) {
      if (catalog.find(skill.name)?.path === path || catalog.rollouts.nextOf(skill)?.path === path) continue;
      for (const records of [this.#started, this.#lastGood, this.#brokenEdits]) records.delete(path);
      await this.#running.stop(path);
    }
  }

  close(): Promise<void> {
    return this.#running.close();
  }

  async #start(skill: Skill, mayRun: boolean, request: ToolRequest): Promise<Tool[]> {
    if (mayRun) this.#started.set(skill.path, skill);
    const tools = (
      await Promise.all([mayRun ? this.#running.own(skill, request) : [], this.#running.shared(skill, request)])
    ).flat();
    if (mayRun) this.#lastGood.set(skill.path, { skill, toolNames: tools.map((tool) => tool.name) });
    return tools;
  }
}
