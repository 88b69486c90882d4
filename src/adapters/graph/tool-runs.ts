import { ToolMessage } from "@langchain/core/messages";
import { getCallbackManagerForConfig, patchConfig, type RunnableConfig } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import type { Secrets } from "../../telemetry/secrets.js";
import { Paused } from "../../tools/pipeline/pending-call.js";
import type { TraceCall } from "../../tools/tool.js";
import { messageOf } from "../../util/errors.js";

/** Makes each call a LangChain tool run, so that callbacks, `streamEvents` and tracers see it as they see any tool. */
export function toolRuns(config: RunnableConfig | undefined, secrets: Secrets): TraceCall {
  return async ({ id, name, args }, work) => {
    const manager = await getCallbackManagerForConfig(config);
    const tool = { lc: 1, type: "not_implemented" as const, id: ["skillgate", name] };
    const input = JSON.stringify(secrets.redactData(args));
    const run = await manager?.handleToolStart(tool, input, undefined, undefined, undefined, undefined, name, id);
    if (!run) return work(undefined);
    const answer = (content: string): ToolMessage =>
      new ToolMessage({ tool_call_id: id, name, content, status: "success" });
    const inner = patchConfig(config, { callbacks: run.getChild() });
    try {
      const result = await AsyncLocalStorageProviderSingleton.runWithConfig(inner, () =>
        work(toolRuns(inner, secrets)),
      );
      if (result.ok) await run.handleToolEnd(answer(result.text));
      else await run.handleToolError(new Error(result.text));
      return result;
    } catch (error) {
      // After a pause the call runs again, as a new run.
      if (error instanceof Paused) await run.handleToolEnd(answer("Waiting for a person."));
      else await run.handleToolError(new Error(secrets.redact(messageOf(error))));
      throw error;
    }
  };
}
