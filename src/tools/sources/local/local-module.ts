import type { Skill } from "../../../catalog/skill.js";
import type { Config } from "../../../config/config.js";
import { describeIssues, toolPolicySchema } from "../../../config/settings.js";
import type { Secrets } from "../../../telemetry/secrets.js";
import { SkillgateError } from "../../../util/errors.js";
import { jsonOrText } from "../../../util/json.js";
import { cleanPath, readablePath } from "../../file-paths.js";
import { withDeadline } from "../../pipeline/deadline.js";
import type { CallContext, Tool } from "../../tool.js";
import { writeUserFile } from "../../write-back.js";
import { toolEnvironment, withheldKeysNote } from "../skill-credentials.js";
import type { Job, LocalToolSummary, Services } from "./definition.js";
import { ToolWorker } from "./tool-worker.js";

const KEPT_IDLE_WORKERS = 4;

/** A skill's tools module. Each running call has a worker to itself; finished workers are reused. */
export class LocalModule {
  readonly #idle: ToolWorker[] = [];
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
            servicesFor(context),
          )) as string,
        }),
      };
    });
  }

  async #request(job: Job, signal: AbortSignal, services?: Services): Promise<unknown> {
    const worker = await this.#worker(signal).catch(this.#explain);
    const running = worker.request(job, signal, services).finally(async () => {
      this.#busy.delete(running);
      if (worker.isUsable && !this.#isClosed && this.#idle.length < KEPT_IDLE_WORKERS) this.#idle.push(worker);
      else await worker.close();
    });
    this.#busy.add(running);
    return running.catch(this.#explain);
  }

  /** Code that lacks a key fails in words of its own, which do not say that we withheld it. */
  readonly #explain = (error: unknown): never => {
    const note = error instanceof SkillgateError && withheldKeysNote(this.skill, this.config);
    throw note ? new SkillgateError(`${error.message}\n${note}`) : error;
  };

  async #worker(signal: AbortSignal): Promise<ToolWorker> {
    while (true) {
      signal.throwIfAborted();
      const idle = this.#idle.pop();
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
        if (this.#idle.length + this.#busy.size === 0) throw error;
        if (this.#idle.length === 0) await Promise.race([...this.#busy].map((call) => Promise.allSettled([call])));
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
    writeFile: (path, content) => writeUserFile(cleanPath(path), content, context),
  };
}
