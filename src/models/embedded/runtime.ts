import type * as NodeLlamaCpp from "node-llama-cpp";
import { SkillgateError } from "../../util/errors.js";

export type Runtime = typeof NodeLlamaCpp;

/** node-llama-cpp is an optional peer, and slow to import, so nothing else imports more than its types. */
export async function importRuntime(): Promise<Runtime> {
  try {
    return await import("node-llama-cpp");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new SkillgateError("its runtime is not installed; run `npm install node-llama-cpp@3` beside skillgate");
  }
}

/** Loads a prebuilt llama.cpp. Left alone, the library would clone and compile one where none fits. */
export async function openLlama(runtime: Runtime, logger: (message: string) => void): Promise<NodeLlamaCpp.Llama> {
  try {
    return await runtime.getLlama({
      build: "never",
      progressLogs: false,
      logLevel: runtime.LlamaLogLevel.error,
      logger: (_level, message) => logger(message.trim()),
    });
  } catch (error) {
    if (!(error instanceof runtime.NoBinaryFoundError)) throw error;
    throw new SkillgateError(
      "node-llama-cpp has no prebuilt binary for this machine; `npx node-llama-cpp source download` compiles one",
    );
  }
}
