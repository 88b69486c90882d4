import { randomUUID } from "node:crypto";
import { AIMessage, type AIMessageChunk, type BaseMessage } from "@langchain/core/messages";
import { newCallId } from "../models/call-id.js";
import type { RawReply } from "../models/wire-format.js";
import { isRecord, jsonOrText } from "../util/json.js";
import type { MessageMetadata } from "./message-metadata.js";

const QUOTED_CHARACTERS = 200;

/**
 * The reply as it is stored: distinct ids, and arguments that any provider takes back. A call whose arguments were cut
 * off stays in it, with none, and is marked so that it gets an error and does not run.
 */
export function repairReply(reply: AIMessage, raw: RawReply | undefined, history: readonly BaseMessage[]): AIMessage {
  const ids = new Set<string>();
  const unreadable: NonNullable<MessageMetadata["unreadable"]> = {};
  const extras: Record<string, unknown> = {};
  const tool_calls = (raw?.calls ?? callsOf(reply)).map((call) => {
    const id = call.id && !ids.has(call.id) ? call.id : newCallId();
    ids.add(id);
    const args = jsonOrText(call.arguments.trim() || "{}");
    if (!isRecord(args)) unreadable[id] = call.arguments.slice(0, QUOTED_CHARACTERS);
    if (call.extra) extras[id] = call.extra;
    return { type: "tool_call" as const, id, name: call.name || "unnamed", args: isRecord(args) ? args : {} };
  });

  const { tool_calls: _wireCalls, function_call: _legacyCall, ...additional_kwargs } = reply.additional_kwargs;
  if (raw?.reasoning !== undefined) additional_kwargs.reasoning_content = raw.reasoning;
  if (Object.keys(extras).length) additional_kwargs.tool_call_extras = extras;
  if (Object.keys(unreadable).length) additional_kwargs.skillgate = { unreadable } satisfies MessageMetadata;
  // These two repeat usage_metadata.
  const { usage: _usage, tokenUsage: _tokenUsage, ...response_metadata } = reply.response_metadata;
  const isBlocks = raw && Array.isArray(reply.content);
  return new AIMessage({
    // A message with an id that is already stored would replace that one.
    id: reply.id && !history.some(({ id }) => id === reply.id) ? reply.id : randomUUID(),
    content: isBlocks ? reply.text : reply.content,
    tool_calls,
    additional_kwargs,
    response_metadata: isBlocks ? { ...response_metadata, output_version: undefined } : response_metadata,
    usage_metadata: reply.usage_metadata,
  });
}

function callsOf(reply: AIMessage): RawReply["calls"] {
  const written = (calls: { id?: string; name?: string; args?: string }[] = []): RawReply["calls"] =>
    calls.map(({ id, name = "", args = "" }) => ({ id, name, arguments: args }));
  const chunks = written((reply as unknown as AIMessageChunk).tool_call_chunks);
  const parsed = (reply.tool_calls ?? []).map(({ id, name, args }) => {
    const pieces = chunks.filter((chunk) => chunk.id === id);
    return pieces.length === 1 && pieces[0] ? pieces[0] : { id, name, arguments: JSON.stringify(args) };
  });
  return [...parsed, ...written(reply.invalid_tool_calls)];
}

export function isEmptyReply(message: BaseMessage): boolean {
  if (!AIMessage.isInstance(message) || message.tool_calls?.length || message.text.trim()) return false;
  return (
    typeof message.content === "string" || message.content.every(({ type }) => /text|reasoning|thinking/.test(type))
  );
}
