import { CachedResult } from "../../store/result-cache.js";
import { messageOf, SkillgateError } from "../../util/errors.js";
import { jsonOrText } from "../../util/json.js";
import type { CallScope, Tool, ToolCall, ToolOutput, ToolResult } from "../tool.js";
import { endsCall, OutcomeUnknown } from "./call-errors.js";
import type { CallServices } from "./call-tool.js";
import { forgetFailedSteps, hasUnknownStep, identify } from "./pending-call.js";

const FIRST_BACK_OFF_MILLISECONDS = 250;

interface Attempts {
  run(): Promise<ToolOutput>;
  callFallback(name: string): Promise<ToolResult>;
}

/** Retries where that is safe, then the fallback tool, then the last good result. A failure says all that was tried. */
export async function withRetryPolicy(
  { config, secrets }: CallServices,
  tool: Tool,
  call: ToolCall,
  scope: CallScope,
  attempts: Attempts,
): Promise<ToolOutput> {
  const key = JSON.stringify([tool.id, call.args]);
  const cache = tool.readOnly && tool.lastGoodSeconds ? new CachedResult(config.home, scope.user, key) : undefined;
  const isRepeatable = tool.readOnly || tool.idempotent === true;
  const { pending } = scope;
  // The fallback may pause for approval, and the tool must not run again when it resumes.
  let failure = pending.failures.find(({ callId }) => callId === call.id)?.text;
  if (failure === undefined) {
    const times = 1 + (isRepeatable ? (tool.retries ?? 0) : 0);
    try {
      const output = await retrying(times, attempts.run, call, scope);
      // A full disk must not turn a good result into a failure.
      await cache
        ?.save(secrets.redact(output.text))
        .catch((error) => process.emitWarning(`skillgate could not save a tool's result: ${messageOf(error)}`));
      return output;
    } catch (error) {
      if (endsCall(error, scope)) throw error;
      if (hasUnknownStep(pending, call.id))
        throw new OutcomeUnknown(`${messageOf(error)} One of its steps may have taken effect.`);
      if (error instanceof OutcomeUnknown && !isRepeatable) {
        throw new OutcomeUnknown(`${error.message} Its outcome is unknown: check before you repeat it.`);
      }
      if (times === 1 && !tool.fallback && !cache) throw error;
      failure = secrets.redact(`${call.name} failed${times > 1 ? ` ${times} times` : ""}: ${messageOf(error)}`);
      pending.failures.push({ ...identify(call, scope), ok: false, text: failure, isRepeatable });
    }
  }

  const tried = [failure];
  if (tool.fallback) {
    const result = await attempts.callFallback(tool.fallback);
    if (result.ok) return { ...result, text: labelled({ tried, answeredBy: tool.fallback }, result.text) };
    tried.push(`The fallback ${tool.fallback} failed: ${result.text.replace(/^Error: /, "")}`);
  }
  const saved = await cache?.read();
  if (saved && saved.ageSeconds <= (tool.lastGoodSeconds ?? 0)) {
    return { isStale: true, text: labelled({ tried, stale: true, ageSeconds: saved.ageSeconds }, saved.text) };
  }
  throw new SkillgateError([...tried, ...(cache ? ["There is no recent saved result."] : [])].join("\n"));
}

async function retrying<T>(
  times: number,
  run: () => Promise<T>,
  call: ToolCall,
  { signal, pending }: CallScope,
): Promise<T> {
  if (times === 1) return run();
  const { default: pRetry } = await import("p-retry");
  return pRetry(run, {
    retries: times - 1,
    minTimeout: FIRST_BACK_OFF_MILLISECONDS,
    randomize: true,
    signal,
    shouldRetry: ({ error }) => !endsCall(error) && !hasUnknownStep(pending, call.id),
    onFailedAttempt: ({ error }) => (endsCall(error) ? undefined : forgetFailedSteps(pending, call.id)),
  });
}

function labelled(label: object, text: string): string {
  return JSON.stringify({ ...label, result: jsonOrText(text) });
}
