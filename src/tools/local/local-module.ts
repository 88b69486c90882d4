import type { Config } from "../../config.js";
import { withDeadline } from "../deadline.js";
import type { Tool } from "../tool.js";
import type { LocalToolSummary, ToWorker } from "./definition.js";
import { ToolWorker } from "./tool-worker.js";

const keptIdleWorkers = 4;

/** A skill's tools module. Each running call has a worker to itself; finished workers are reused. */
export class LocalModule {
  readonly #idle: ToolWorker[] = [];
  #isClosed = false;
  #tools: Promise<Tool[]> | undefined;

  constructor(
    private readonly module: { path: string; source: string },
    private readonly skill: string,
    private readonly config: Config,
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
    ).catch(async (error) => {
      // A failed import stays cached in its thread.
      await Promise.all(this.#idle.splice(0).map((worker) => worker.close()));
      throw error;
    });
    return (summaries as LocalToolSummary[]).map(({ name, description, parameters, readOnly, timeoutSeconds }) => ({
      id: `${this.module.path}:${name}`,
      name,
      origin: this.skill,
      description: description ?? "",
      parameters,
      readOnly: readOnly === true,
      timeoutSeconds,
      run: async (args, { signal }) => ({
        text: (await this.#request({ type: "run", tool: name, args }, signal)) as string,
      }),
    }));
  }

  async #request(request: ToWorker, signal: AbortSignal): Promise<unknown> {
    let worker = this.#idle.pop();
    while (worker && !worker.isUsable) worker = this.#idle.pop();
    worker ??= new ToolWorker(this.module, this.config);
    try {
      return await worker.request(request, signal);
    } finally {
      if (worker.isUsable && !this.#isClosed && this.#idle.length < keptIdleWorkers) this.#idle.push(worker);
      else await worker.close();
    }
  }
}
