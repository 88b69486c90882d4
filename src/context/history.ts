import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { interruptedCall } from "../tools/pipeline/call-errors.js";
import { toValidName } from "../tools/tool-names.js";
import { copyMessage } from "../util/copy-message.js";
import { isEmptyReply } from "./reply.js";

/** The conversation as providers demand it: each call directly followed by exactly one result, and no stray results or empty replies. */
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
    if (isEmptyReply(message)) continue;
    const results = new Map<string | undefined, ToolMessage | undefined>();
    for (const { id } of (AIMessage.isInstance(message) && message.tool_calls) || []) {
      results.set(id, undefined);
      awaiting.set(id, results);
    }
    groups.push({ message: withValidCalls(message), results });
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

// A model may make up a name that its provider then refuses, and a client may store calls that never parsed.
function withValidCalls(message: BaseMessage): BaseMessage {
  if (!AIMessage.isInstance(message)) return message;
  const { tool_calls: calls = [], additional_kwargs: kwargs } = message;
  if (calls.length ? calls.every(({ name }) => toValidName(name) === name) : !kwargs.tool_calls) return message;
  const tool_calls = calls.map((call) => ({ ...call, name: toValidName(call.name) }));
  return copyMessage(message, { tool_calls, additional_kwargs: { ...kwargs, tool_calls: undefined } });
}
