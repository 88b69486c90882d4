import { ToolMessage } from "@langchain/core/messages";
import { callTool } from "../tools/call-tool.js";
import type { ToolCall, ToolResult } from "../tools/tool.js";
import { currentBinding } from "./binding.js";
import type { Marks } from "./marks.js";
import type { ThreadUpdate } from "./state.js";
import type { Step } from "./step.js";

/** The gate: runs the calls in parallel, each only if its tool was bound for the model call that asked for it. */
export async function toolsNode(
  step: Step,
  calls: readonly ToolCall[],
): Promise<{ update: ThreadUpdate; results: ToolResult[] }> {
  const { toolbox, emit, config } = step;
  const scope = { ...(await currentBinding(step)), emit, config };
  const results = await Promise.all(calls.map((call) => callTool(toolbox, call, scope)));
  const load = results.flatMap((result) => result.load ?? []);
  const unload = results.flatMap((result) => result.unload ?? []);
  const messages = calls.map((call, index) => toMessage(call, results[index] as ToolResult));
  return { results, update: { messages, ...(load.length + unload.length > 0 && { loadedSkills: { load, unload } }) } };
}

function toMessage({ id, name }: ToolCall, { ok, text, load, artifact }: ToolResult): ToolMessage {
  return new ToolMessage({
    tool_call_id: id,
    name,
    content: text,
    status: ok ? "success" : "error",
    artifact,
    additional_kwargs: load?.length ? { skillgate: { loaded: load } satisfies Marks } : {},
  });
}
