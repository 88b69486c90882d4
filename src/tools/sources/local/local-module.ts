// This folder runs a skill's tools.ts in worker threads, so that a tool which spins or exits fails only its own call.

import type { Skill } from "../../../catalog/skill.js";
import type { Config } from "../../../config/config.js";
import { describeIssues, toolPolicySchema } from "../../../config/settings.js";
import type { Secrets } from "../../../telemetry/secrets.js";
import { SkillgateError } from "../../../util/errors.js";
import { jsonOrText } from "../../../util/json.js";
import { cleanPath, readablePath } from "../../file-paths.js";
import { withDeadline } from "../../pipeline/deadline.js";
import { APPROVE_WRITE } from "../../pipeline/write-approval.js";
import type { CallContext, Tool } from "../../tool.js";
import { writeUserFile } from "../../write-back.js";
import { toolEnvironment, withheldKeysNote } from "../skill-credentials.js";
import type { Job, LocalToolSummary, Services } from "./definition.js";
import { ToolWorker } from "./tool-worker.js";

const MAX_IDLE_WORKERS = { perUser: 4, inAll: 32 };

/**
 * A skill's tools module. Each running call has a worker to itself. A finished worker is reused, but only for the same
 * user, because the module's variables may hold that user's data.
 */
export class LocalModule {
  readonly #idle: ToolWorker[] = [];
  /** A worker that has only described the tools has no user yet. */
  readonly #users = new WeakMap<ToolWorker, string>();
  readonly #busy = new Set<Promise<unknown>>();
  #isClosed = false;
  #tools: Promise<Tool[]> | undefined;

  constructor(
    private readonly module: { path: string; source: string },
    private readonly skill: Skill,
    private readonly config: Config,
    private readonly secrets: Secrets,
  ) {}

  tools(): Promise<Tool[]> {
    this.#tools ??= this.#describe().catch((error) => {
      this.#tools = undefined;
      throw error;
    });
    return this.#tools;
  }

  /** Calls that are running finish first. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#idle.splice(0).map((worker) => worker.close()));
  }

  async #describe(): Promise<Tool[]> {
    const summaries = await withDeadline(this.config.settings.toolTimeoutSeconds, undefined, (signal) =>
      this.#request({ type: "describe" }, signal),
    );
    return (summaries as LocalToolSummary[]).map((summary) => {
      const { name, description = "", parameters, readOnly } = summary;
      const policy = toolPolicySchema.safeParse(summary);
      if (!policy.success) throw new SkillgateError(`${name}: ${describeIssues(policy.error)}`);
      return {
        ...{ ...policy.data, name, description, parameters },
        id: `${this.module.path}:${name}`,
        origin: this.skill.name,
        readOnly: readOnly === true,
        run: async (args, context) => ({
          text: (await this.#request(
            { type: "run", tool: name, args },
            context.signal,
            // A host that names nobody counts as one user.
            { services: servicesFor(context), user: context.user.startsWith("user:") ? context.user : "" },
          )) as string,
        }),
      };
    });
  }

  async #request(job: Job, signal: AbortSignal, call?: { services: Services; user: string }): Promise<unknown> {
    const worker = await this.#worker(signal, call?.user).catch(this.#explain);
    if (call) this.#users.set(worker, call.user);
    const running = worker.request(job, signal, call?.services).finally(async () => {
      this.#busy.delete(running);
      const hasRoom = this.#idleFor(call?.user).length < MAX_IDLE_WORKERS.perUser;
      if (worker.isUsable && !this.#isClosed && hasRoom) this.#idle.push(worker);
      else await worker.close();
      if (this.#idle.length > MAX_IDLE_WORKERS.inAll) await this.#idle.shift()?.close();
    });
    this.#busy.add(running);
    return running.catch(this.#explain);
  }

  /** Code that lacks a key fails in words of its own, which do not say that we withheld it. */
  readonly #explain = (error: unknown): never => {
    const note = error instanceof SkillgateError && withheldKeysNote(this.skill, this.config);
    throw note ? new SkillgateError(`${error.message}\n${note}`) : error;
  };

  #idleFor(user: string | undefined): ToolWorker[] {
    return this.#idle.filter((worker) => (this.#users.get(worker) ?? user) === user);
  }

  async #worker(signal: AbortSignal, user: string | undefined): Promise<ToolWorker> {
    while (true) {
      signal.throwIfAborted();
      const idle = this.#idleFor(user).at(-1);
      if (idle) this.#idle.splice(this.#idle.indexOf(idle), 1);
      if (idle?.isUsable) return idle;
      if (idle) continue;
      const worker = new ToolWorker(
        this.module,
        toolEnvironment(this.skill, this.config),
        this.config.cacheFolder,
        this.secrets,
      );
      try {
        await worker.request({ type: "describe" }, signal);
        return worker;
      } catch (error) {
        await worker.close();
        // A half-written import stops new workers, but not those that have it loaded.
        if (this.#idleFor(user).length > 0) continue;
        if (this.#busy.size === 0) throw error;
        await Promise.race([...this.#busy].map((call) => Promise.allSettled([call])));
      }
    }
  }
}

function servicesFor(context: CallContext): Services {
  const { workspace } = context;
  return {
    async call(name, args = {}) {
      const { ok, text } = await context.call(name, JSON.parse(JSON.stringify(args)));
      if (!ok) throw new SkillgateError(text.replace(/^Error: /, ""));
      return jsonOrText(text);
    },
    resolvePath: (path) => workspace.exclusive(async () => readablePath(path, context)),
    async writeFile(given, content) {
      const path = cleanPath(given);
      // The person may have edited the path.
      const approved = workspace.isUsersFolder ? await context.call(APPROVE_WRITE, { path }) : { ok: true, text: path };
      if (!approved.ok) throw new SkillgateError(approved.text.replace(/^Error: /, ""));
      await writeUserFile(approved.text, content, context);
    },
  };
}
