import { createRequire } from "node:module";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import type { Environment } from "../../../config/config.js";
import type { Secrets } from "../../../telemetry/secrets.js";
import { messageOf, SkillgateError } from "../../../util/errors.js";
import type { FromWorker, Job, Outcome, Services, ToWorker } from "./definition.js";

// jiti loads the skill's TypeScript, and finds our worker module both as source and as built.
const bootstrap = `
const { parentPort, workerData: { jitiPath, base, path, source, fsCache } } = require("node:worker_threads");
// The main thread redacts what a tool prints.
process.stdout.write = process.stderr.write = (chunk, ...rest) => {
  parentPort.postMessage({ type: "print", text: Buffer.from(chunk).toString() });
  if (typeof rest.at(-1) === "function") process.nextTick(rest.at(-1));
  return true;
};
const jiti = require(jitiPath).createJiti(base, { fsCache });
// The source as it was read and trusted, not as the file may be by now.
const load = async () => (await jiti.evalModule(source, { filename: path, async: true, forceTranspile: true }));
jiti.import("./worker.js").then(({ serve }) => serve(parentPort, path, load));`;

/** How long an aborted tool may clean up before its thread is stopped. */
const GRACE_MILLISECONDS = 250;

/** A thread that runs one skill's tools, so that code which spins or exits takes only its own call with it. */
export class ToolWorker {
  isUsable = true;
  readonly #worker: Worker;
  #receive: ((message: FromWorker) => void) | undefined;

  constructor(module: { path: string; source: string }, env: Environment, cacheFolder: string, secrets: Secrets) {
    const jitiPath = createRequire(import.meta.url).resolve("jiti");
    this.#worker = new Worker(bootstrap, {
      eval: true,
      execArgv: [],
      env,
      workerData: { jitiPath, base: import.meta.url, ...module, fsCache: join(cacheFolder, "compiled") },
    });
    const fail = (message: string): void => {
      this.isUsable = false;
      this.#receive?.({ type: "done", error: message });
    };
    this.#worker
      .on("message", (message: FromWorker | { type: "print"; text: string }) => {
        // Standard output is for results, so what a tool prints goes to standard error.
        if (message.type === "print") process.stderr.write(secrets.redact(message.text));
        else this.#receive?.(message);
      })
      .on("error", (error) => fail(`The tool crashed: ${messageOf(error)}`))
      .on("exit", (status) => fail(`The tool exited with status ${status}.`));
  }

  async request(job: Job, signal: AbortSignal, services?: Services): Promise<unknown> {
    const abort = (): void => {
      this.isUsable = false;
      this.#worker.postMessage({ type: "abort" } satisfies ToWorker);
      setTimeout(() => this.close(), GRACE_MILLISECONDS);
    };
    signal.addEventListener("abort", abort);
    this.#worker.ref();
    const outcome = await new Promise<Outcome>((resolve) => {
      this.#receive = (message) => (message.type === "done" ? resolve(message) : void this.#serve(message, services));
      this.#worker.postMessage(job);
    });
    this.#receive = undefined;
    this.#worker.unref();
    signal.removeEventListener("abort", abort);
    if ("error" in outcome) throw new SkillgateError(outcome.error);
    return outcome.value;
  }

  async #serve({ id, service, args }: Extract<FromWorker, { type: "need" }>, services?: Services): Promise<void> {
    let outcome: Outcome;
    try {
      outcome = { value: await services?.[service](...(args as [never, never])) };
    } catch (error) {
      outcome = { error: messageOf(error) };
    }
    this.#worker.postMessage({ type: "served", id, ...outcome } satisfies ToWorker);
  }

  async close(): Promise<void> {
    this.isUsable = false;
    await this.#worker.terminate();
  }
}
