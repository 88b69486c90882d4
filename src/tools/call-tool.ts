import { isGraphBubbleUp } from "@langchain/langgraph";
import { messageOf, SkillgateError } from "../errors.js";
import { checkArguments } from "./check-arguments.js";
import { withDeadline } from "./deadline.js";
import { explainLocked } from "./explain-locked.js";
import type { CallScope, ToolCall, ToolOutput, ToolResult } from "./tool.js";
import type { Toolbox } from "./toolbox.js";

/** The one path of every call. A tool's failure is a result; only a cancel or an interrupt is thrown. */
export async function callTool(toolbox: Toolbox, call: ToolCall, scope: CallScope): Promise<ToolResult> {
  const startedAt = performance.now();
  const event = { id: call.id, tool: call.name };
  scope.emit({ type: "tool_started", ...event, args: call.args });
  let result: ToolResult;
  try {
    result = { ok: true, ...(await runChecked(toolbox, call, scope)) };
  } catch (error) {
    if (isGraphBubbleUp(error) || scope.config.signal?.aborted) throw error;
    result = { ok: false, text: `Error: ${messageOf(error)}` };
  }
  const { ok } = result;
  const text = toolbox.secrets.redact(result.text);
  const milliseconds = Math.round(performance.now() - startedAt);
  scope.emit({ type: "tool_finished", ...event, ok, milliseconds, error: ok ? undefined : text });
  return { ...result, text };
}

async function runChecked(toolbox: Toolbox, call: ToolCall, scope: CallScope): Promise<ToolOutput> {
  const tool = scope.tools.get(call.name);
  if (!tool) throw new SkillgateError(explainLocked(toolbox, call.name, scope));
  checkArguments(tool, call.args);
  const seconds = tool.timeoutSeconds ?? toolbox.config.settings.toolTimeoutSeconds;
  return withDeadline(seconds, scope.config.signal, (signal) =>
    tool.run(call.args, { ...scope, callId: call.id, signal }),
  );
}
