import type { Catalog } from "../../catalog/catalog.js";
import type { Config } from "../../config/config.js";
import { redacted } from "../../telemetry/secret-shapes.js";
import type { Secrets } from "../../telemetry/secrets.js";
import { messageOf, SkillgateError } from "../../util/errors.js";
import type { CallScope, Measures, Tool, ToolCall, ToolOutput, ToolResult } from "../tool.js";
import { isHostTool } from "../tool-names.js";
import { checkForRedactions } from "../write-back.js";
import { approve, checkPermission } from "./approval.js";
import { endsCall, interruptedCall, OutcomeUnknown, Refused } from "./call-errors.js";
import { CallEvent } from "./call-event.js";
import { capOutput, saveAttachments } from "./cap-output.js";
import { checkArguments } from "./check-arguments.js";
import { convertArguments } from "./convert-arguments.js";
import { withDeadline } from "./deadline.js";
import { explainLocked } from "./explain-locked.js";
import { InnerCalls } from "./inner-calls.js";
import { editNotes, identify, Paused, succeededSteps } from "./pending-call.js";
import { withRetryPolicy } from "./retry-policy.js";
import type { Place } from "./started-calls.js";
import { withWriteApproval } from "./write-approval.js";

/** A server may report progress for every row that it reads. */
const PROGRESS_INTERVAL_MILLISECONDS = 1000;

/** The shared services that a call needs. */
export interface CallServices {
  config: Config;
  catalog: Catalog;
  secrets: Secrets;
}

interface CallOptions {
  isCapped?: boolean;
  place?: Place;
}

/**
 * The one path of every call:
 * 1. The tool must be bound, the operator must not have denied it, and its arguments must fit its schema.
 * 2. A person approves it, unless it is read-only or a rule allows it.
 * 3. A call that changes things is refused if it may have run before, and waits for the calls before it.
 * 4. It runs within its deadline, under its retry policy.
 * 5. Its result is redacted, capped and reported.
 *
 * A tool's failure is a result. Only a pause, an interrupt or a cancel is thrown.
 */
export function callTool(
  services: CallServices,
  call: ToolCall,
  scope: CallScope,
  options: CallOptions = {},
): Promise<ToolResult> {
  const tool = scope.tools.get(call.name);
  // A host's tool reports its own run.
  if (!scope.traceCall || (tool && isHostTool(tool))) return takePath(services, call, scope, options);
  return scope.traceCall(call, (traceCall) => takePath(services, call, { ...scope, traceCall }, options));
}

async function takePath(
  services: CallServices,
  written: ToolCall,
  scope: CallScope,
  { isCapped = true, place }: CallOptions,
): Promise<ToolResult> {
  // Conversion comes first, so that rules and people judge the arguments that the tool will get.
  const call = { ...written, args: convertArguments(scope.tools.get(written.name)?.parameters ?? {}, written.args) };
  const event = new CallEvent(call, scope);
  const finish = async (raw: ToolResult): Promise<ToolResult> => {
    const text = [...(scope.callers.length ? [] : editNotes(scope.pending)), raw.text].join("\n");
    const shown = services.secrets.redact(text);
    const isRedacted = shown !== text || (raw.isRedacted ?? text.includes(redacted));
    const result = await saveAttachments({ ...raw, text: shown, isRedacted: isRedacted || undefined }, scope);
    return isCapped ? capOutput(result, scope) : result;
  };
  try {
    const tool = admit(services, call, scope);
    const isOrdered = (!tool.readOnly || tool.readsWorkspace) && !tool.isScheduledByHost;
    if (!isOrdered) place?.leave(false);
    const args = await approve(services, tool, call, scope);
    if (scope.isReplay && !tool.readOnly && !tool.isFromHost) throw new Refused("cancelled", interruptedCall);
    if (isOrdered && (await place?.isBehindPause)) {
      scope.pending.isQueued = true;
      throw new Paused();
    }
    if (tool.isParallel) place?.leave(false);
    event.start(args);
    const output = await execute(services, tool, { ...call, args }, scope, event.measures);
    const result = await finish({ ...output, ok: true });
    // A saved result answers the model, but the tool has failed.
    event.finish(output.isStale ? "stale" : "ok", result.text);
    return result;
  } catch (error) {
    if (endsCall(error, scope)) {
      if (scope.signal?.aborted) event.finish("cancelled", "");
      event.close();
      throw error;
    }
    // Otherwise the model would say that nothing happened, or do those steps a second time.
    const done = scope.callers.length ? [] : scope.pending.steps.filter((step) => step.ok && !step.isRepeatable);
    const extent = done.length ? `\n[These steps had already run: ${done.map(({ name }) => name).join(", ")}]` : "";
    const text = `Error: ${messageOf(error)}${extent}`;
    const result = await finish({
      ok: false,
      text,
      isUnknown: error instanceof OutcomeUnknown,
      isRefused: error instanceof Refused,
    });
    event.finish(error instanceof Refused ? error.outcome : event.hasStarted ? "failed" : "invalid", result.text);
    return result;
  }
}

/** Gives the tool, with the operator's settings for it, if this call may run at all. */
function admit(services: CallServices, call: ToolCall, scope: CallScope): Tool {
  const bound = scope.tools.get(call.name);
  if (!bound) throw new SkillgateError(explainLocked(call.name, scope));
  const { toolSettings } = services.config.settings;
  const tool = { ...bound, ...(toolSettings[call.name] ?? toolSettings[bound.name]) };
  checkPermission(services, tool, call, scope);
  if (scope.pending.answers.some(({ folder }) => folder !== identify(call, scope).folder)) {
    throw new Refused("denied", "The user decided on this call in another workspace, so it did not run in this one.");
  }
  if (call.unreadable !== undefined) {
    throw new SkillgateError(
      `The arguments were cut off or are not a valid JSON object, so it did not run. Call it again. You wrote: ${call.unreadable}`,
    );
  }
  checkArguments(tool, call.args);
  checkForRedactions(tool, call, scope);
  const missing = (tool.after ?? [])
    .map((name) => boundName(name, tool, scope))
    .filter((name) => !scope.threadSkills.hasSucceeded(name) && !succeededSteps(scope.pending).includes(name));
  if (missing.length) {
    throw new SkillgateError(`${call.name} runs only after ${missing.join(" and ")} has succeeded. Do that first.`);
  }
  return tool;
}

function execute(
  services: CallServices,
  tool: Tool,
  call: ToolCall,
  scope: CallScope,
  measures: Measures,
): Promise<ToolOutput> {
  const seconds = tool.timeoutSeconds ?? services.config.settings.toolTimeoutSeconds;
  // Code gets whole results. Only what goes to the model is capped.
  const innerCalls = (): InnerCalls =>
    new InnerCalls(call, withWriteApproval(scope), (inner, innerScope) =>
      callTool(services, inner, innerScope, { isCapped: false }),
    );
  let attempts = 0;
  let shownAt = Number.NEGATIVE_INFINITY;
  return withRetryPolicy(services, tool, call, scope, {
    run: () =>
      withDeadline(
        seconds,
        scope.signal,
        (signal, extend) => {
          measures.retries = attempts++;
          const inner = innerCalls();
          const running = tool.run(call.args, {
            ...scope,
            measures,
            secrets: services.secrets,
            callId: call.id,
            toolName: call.name,
            reportProgress({ progress, total, message }) {
              extend();
              const now = performance.now();
              if (now - shownAt < PROGRESS_INTERVAL_MILLISECONDS && progress !== total) return;
              shownAt = now;
              scope.emit({ type: "tool_progress", id: call.id, tool: call.name, progress, total, message });
            },
            signal,
            call: (name, args) => inner.call(boundName(name, tool, scope), args, signal),
          });
          return Promise.race([running, inner.paused]);
        },
        services.config.settings.toolProgressSeconds,
      ),
    callFallback: (name) => innerCalls().run(boundName(name, tool, scope), call.args, scope.signal),
  });
}

/** Authors know tools by their own names, and mean their own skill's or server's where two share one. */
function boundName(name: string, author: Tool, { tools }: CallScope): string {
  const namesakes = [...tools].filter(([, tool]) => tool.name === name);
  return (namesakes.find(([, tool]) => tool.origin === author.origin) ?? namesakes[0])?.[0] ?? name;
}
