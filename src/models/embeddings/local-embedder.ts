import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import type { Config } from "../../config/config.js";
import { SkillgateError } from "../../util/errors.js";
import { hubAddress } from "../hub/download.js";
import { type HubModel, modelId } from "../hub/pinned-models.js";
import type { Embedder, Progress } from "./embedder.js";
import type { Job, Reply, Vectors } from "./model-process.js";

// jiti finds the module both as source and as built.
const PROGRAM = `
const [jitiPath, base] = process.argv.slice(1);
require(jitiPath).createJiti(base, { fsCache: false }).import("./model-process.js").then(({ serve }) => serve());`;

/**
 * Runs a model in a process of its own. Downloading, converting and loading it then never hold up the event loop, and
 * can be dropped at any moment when ours ends.
 */
export class LocalEmbedder implements Embedder {
  readonly id: string;
  readonly model: string;
  readonly #waiting = new Map<number, (reply: Reply) => void>();
  #child?: ChildProcess;
  #failure?: string;
  #lastJob = 0;

  constructor(
    private readonly source: HubModel,
    private readonly config: Config,
  ) {
    this.id = modelId(source);
    this.model = source.repository;
  }

  embed(texts: string[], onProgress?: (progress: Progress) => void): Promise<Float32Array[]> {
    return this.#ask("texts", texts, onProgress) as Promise<Float32Array[]>;
  }

  tokenVectors(texts: string[]): Promise<Float32Array[][]> {
    return this.#ask("tokens", texts) as Promise<Float32Array[][]>;
  }

  async close(): Promise<void> {
    const child = this.#child;
    this.#fail("the embedder is closed");
    if (!child?.kill("SIGKILL")) return;
    child.ref();
    await once(child, "exit");
  }

  #ask(kind: Job["kind"], texts: string[], onProgress?: (progress: Progress) => void): Promise<Vectors> {
    const { env, cacheFolder } = this.config;
    const hub = hubAddress(env.MODEL_ENDPOINT ?? env.HF_ENDPOINT);
    const id = ++this.#lastJob;
    return new Promise((resolve, reject) => {
      if (this.#failure) throw new SkillgateError(this.#failure);
      this.#waiting.set(id, (reply) => {
        if ("downloaded" in reply) {
          const [done, total] = reply.downloaded;
          return onProgress?.({ task: "download", model: this.model, done, total });
        }
        this.#waiting.delete(id);
        if ("error" in reply) reject(new SkillgateError(reply.error));
        else resolve(reply.vectors);
      });
      this.#child ??= this.#start();
      this.#child.send({ id, model: this.source, cacheFolder, hub, kind, texts } satisfies Job);
    });
  }

  #start(): ChildProcess {
    const jitiPath = createRequire(import.meta.url).resolve("jiti");
    const child = spawn(process.execPath, ["-e", PROGRAM, jitiPath, import.meta.url], {
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      serialization: "advanced",
      windowsHide: true,
      // The child leaves the terminal's process group, so that Ctrl-C on a turn does not end it. It ends when we do.
      detached: true,
    });
    child.on("message", (reply: Reply) => this.#waiting.get(reply.id)?.(reply));
    child.on("error", (error) => this.#fail(`the model's process failed: ${error.message}`));
    child.on("exit", (code, signal) => this.#fail(`the model's process ended (${signal ?? `status ${code}`})`));
    child.unref();
    child.channel?.unref();
    return child;
  }

  #fail(error: string): void {
    this.#failure ??= error;
    for (const [id, answer] of this.#waiting) answer({ id, error });
  }
}
