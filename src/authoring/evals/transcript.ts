import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { AgentEvent } from "../../telemetry/events.js";
import type { TranscriptEntry } from "./result.js";

/** A turn's messages as entries. The calls that a tool made follow it, in the order that they started. */
export function transcriptOf(messages: BaseMessage[], events: AgentEvent[]): TranscriptEntry[] {
  // Some providers use a call's id again in a later reply.
  let unread = events.filter((event) => event.type === "tool_started" || event.type === "tool_finished");
  const innerCalls = (id: string): TranscriptEntry[] => {
    const end = unread.findIndex((event) => event.type === "tool_finished" && event.id === id);
    const own = unread.slice(0, end + 1).filter((event) => event.id === id || event.id.startsWith(`${id}/`));
    unread = unread.filter((event) => !own.includes(event));
    // A map keeps the place of a call's start, and takes the value of its end.
    const calls = new Map(own.filter(({ parent }) => parent).map((event) => [event.id, event]));
    return [...calls.values()].map((event) => {
      const { ok, result } = event.type === "tool_finished" ? event : { ok: false, result: "It did not finish." };
      return { role: "tool", text: result, call: { name: event.tool, args: event.args, ok } };
    });
  };
  return messages.flatMap((message, index): TranscriptEntry[] => {
    const { text, type } = message;
    if (!ToolMessage.isInstance(message)) return text ? [{ role: type === "human" ? "user" : "assistant", text }] : [];
    const asked = messages.slice(0, index).findLast(AIMessage.isInstance)?.tool_calls;
    const { name = "", args } = asked?.find(({ id }) => id === message.tool_call_id) ?? {};
    return [
      { role: "tool", text, call: { name, args, ok: message.status !== "error" } },
      ...innerCalls(message.tool_call_id),
    ];
  });
}
