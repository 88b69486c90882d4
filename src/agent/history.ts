import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { interruptedCall } from "../tools/call-errors.js";

/** The conversation as providers demand it: each call directly followed by exactly one result, and no stray results. */
export function repairHistory(messages: readonly BaseMessage[]): BaseMessage[] {
  const groups: { message: BaseMessage; results: Map<string | undefined, ToolMessage | undefined> }[] = [];
  // Some providers reuse call ids, so a result belongs to the latest call with its id.
  const awaiting = new Map<string | undefined, Map<string | undefined, ToolMessage | undefined>>();
  for (const message of messages) {
    if (ToolMessage.isInstance(message)) {
      awaiting.get(message.tool_call_id)?.set(message.tool_call_id, message);
      awaiting.delete(message.tool_call_id);
      continue;
    }
    const results = new Map<string | undefined, ToolMessage | undefined>();
    for (const { id } of (AIMessage.isInstance(message) && message.tool_calls) || []) {
      results.set(id, undefined);
      awaiting.set(id, results);
    }
    groups.push({ message, results });
  }
  const repaired: BaseMessage[] = [];
  for (const { message, results } of groups) {
    repaired.push(message);
    for (const [id = "", result] of results) {
      repaired.push(
        result ?? new ToolMessage({ tool_call_id: id, content: `Error: ${interruptedCall}`, status: "error" }),
      );
    }
  }
  return repaired;
}
