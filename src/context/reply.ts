import { randomUUID } from "node:crypto";
import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { copyMessage } from "../util/copy-message.js";

/** Some providers give every reply the same id, and a message with an id that is already stored would replace that one. */
export function withUnusedId(reply: AIMessage, history: readonly BaseMessage[]): AIMessage {
  return reply.id && !history.some(({ id }) => id === reply.id) ? reply : copyMessage(reply, { id: randomUUID() });
}

export function isEmptyReply(message: BaseMessage): boolean {
  if (!AIMessage.isInstance(message) || message.tool_calls?.length || message.text.trim()) return false;
  return (
    typeof message.content === "string" || message.content.every(({ type }) => /text|reasoning|thinking/.test(type))
  );
}
