import { messageOf, SkillgateError } from "../../util/errors.js";
import type { Toolbox } from "../sources/skill-code.js";
import type { CallScope, Measures, Tool, ToolCall, ToolOutput, ToolResult } from "../tool.js";
import { approve, checkPermission } from "./approval.js";
import { endsCall, interruptedCall, OutcomeUnknown, Refused } from "./call-errors.js";
import { CallEvent } from "./call-event.js";
import type { Place } from "./call-queue.js";
import { capOutput, saveAttachments } from "./cap-output.js";
import { checkArguments } from "./check-arguments.js";
import { withDeadline } from "./deadline.js";
import { explainLocked } from "./explain-locked.js";
import { InnerCalls } from "./inner-calls.js";
import { Paused } from "./pending-call.js";
import { withPlanB } from "./retry-policy.js";

/**
 * The one path of every call: gate, permission, arguments, order, approval, deadline, plan B, redaction, cap, log.
 * A tool's failure is a result; only a pause, an interrupt or a cancel is thrown.
 */
export async function callTool(
  toolbox: Toolbox,
  call: ToolCall,
  scope: CallScope,
  { isCapped = true, place }: { isCapped?: boolean; place?: Place } = {},
): Promise<ToolResult> {
  const event = new CallEvent(call, scope);
  const finish = async (raw: ToolResult): Promise<ToolResult> => {
    const text = [...(scope.callers.length ? [] : scope.journal.editNotes), raw.text].join("\n");
    const result = await saveAttachments({ ...raw, text: toolbox.secrets.redact(text) }, scope);
    return isCapped ? capOutput(result, scope) : result;
  };
  try {
    const tool = admit(toolbox, call, scope);
    const isOrdered = !tool.readOnly && !tool.isScheduledByHost;
    if (!isOrdered) place?.leave(false);
    const args = await approve(toolbox, tool, call, scope);
    if (scope.isReplay && !tool.readOnly && !tool.isFromHost) throw new Refused("cancelled", interruptedCall);
    if (isOrdered && (await place?.isBehindPause)) {
      scope.journal.progress.isQueued = true;
      throw new Paused();
    }
    event.start(args);
    const output = await execute(toolbox, tool, { ...call, args }, scope, event.measures);
    const result = await finish({ ...output, ok: true });
    // A saved result answers the model, but the tool has failed.
    event.finish(output.isStale ? "stale" : "ok", result.text);
    return result;
  } catch (error) {
    if (endsCall(error, scope)) {
      if (scope.config.signal?.aborted) event.finish("cancelled", "");
      event.close();
      throw error;
    }
    const text = `Error: ${messageOf(error)}`;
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
function admit(toolbox: Toolbox, call: ToolCall, scope: CallScope): Tool {
  const bound = scope.tools.get(call.name);
  if (!bound) throw new SkillgateError(explainLocked(toolbox, call.name, scope));
  const tool = toolbox.prepare(bound, call.name);
  checkPermission(toolbox, tool, call);
  if (call.unreadable !== undefined) {
    throw new SkillgateError(
      `The arguments were cut off or are not a valid JSON object, so it did not run. Call it again. You wrote: ${call.unreadable}`,
    );
  }
  checkArguments(tool, call.args);
  const missing = (tool.after ?? [])
    .map((name) => boundName(name, tool, scope))
    .filter((name) => !scope.hasSucceeded(name) && !scope.journal.succeeded.includes(name));
  if (missing.length) {
    throw new SkillgateError(`${call.name} runs only after ${missing.join(" and ")} has succeeded. Do that first.`);
  }
  return tool;
}

function execute(
  toolbox: Toolbox,
  tool: Tool,
  call: ToolCall,
  scope: CallScope,
  measures: Measures,
): Promise<ToolOutput> {
  const seconds = tool.timeoutSeconds ?? toolbox.config.settings.toolTimeoutSeconds;
  // Code gets whole results; only what goes to the model is capped.
  const innerCalls = (): InnerCalls =>
    new InnerCalls(call, scope, (inner, innerScope) => callTool(toolbox, inner, innerScope, { isCapped: false }));
  let attempts = 0;
  return withPlanB(toolbox, tool, call, scope, {
    run: () =>
      withDeadline(seconds, scope.config.signal, (signal) => {
        measures.retries = attempts++;
        const inner = innerCalls();
        const running = tool.run(call.args, {
          ...scope,
          measures,
          callId: call.id,
          toolName: call.name,
          signal,
          call: (name, args) => inner.call(boundName(name, tool, scope), args, signal),
        });
        return Promise.race([running, inner.paused]);
      }),
    callFallback: (name) => innerCalls().run(boundName(name, tool, scope), call.args, scope.config.signal),
  });
}

/** Authors know tools by their own names, and mean their own skill's or server's where two share one. */
function boundName(name: string, author: Tool, { tools }: CallScope): string {
  const namesakes = [...tools].filter(([, tool]) => tool.name === name);
  return (namesakes.find(([, tool]) => tool.origin === author.origin) ?? namesakes[0])?.[0] ?? name;
}
