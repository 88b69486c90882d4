import { AIMessage, type AIMessageChunk, type BaseMessage } from "@langchain/core/messages";
import { isRecord, jsonOrText } from "../util/json.js";
import { newCallId } from "./call-id.js";
import type { Provider } from "./quirks.js";
import { readText } from "./reply-text.js";
import type { RawCall, RawReply, ReasoningPlace } from "./wire-format.js";

const QUOTED_CHARACTERS = 200;

/** What the reading of a reply records in its `additional_kwargs.skillgate`. */
export interface ReplyNotes {
  /** What the model wrote for each call whose arguments were not a JSON object, by the call's id. */
  unreadable?: Record<string, string>;
  /** The provider that wrote the reply, if it has reasoning, signatures, blocks or ids that another may refuse. */
  provider?: string;
  /** Where the reasoning came, unless that was `reasoning_content`. It is always stored under that name. */
  reasoningPlace?: ReasoningPlace;
}

export function notesOf(message: BaseMessage): ReplyNotes {
  return (message.additional_kwargs.skillgate as ReplyNotes | undefined) ?? {};
}

/**
 * The reply as it is stored: the answer apart from the reasoning, distinct call ids, and arguments that any provider
 * takes back. A call whose arguments were cut off stays in it, with none, and is marked so that it does not run.
 */
export function readReply(
  reply: AIMessage,
  seen: RawReply | undefined,
  provider: Provider,
  toolNames: string[],
): AIMessage {
  const { content, ...raw } = withText(reply, seen, toolNames);
  const ids = new Set<string>();
  const unreadable: Record<string, string> = {};
  const extras: Record<string, unknown> = {};
  const tool_calls = raw.calls.map((call) => {
    const id = call.id && !ids.has(call.id) ? call.id : newCallId();
    ids.add(id);
    const args = argumentsOf(call);
    if (!args) unreadable[id] = call.arguments.slice(0, QUOTED_CHARACTERS);
    if (call.extra) extras[id] = call.extra;
    return { type: "tool_call" as const, id, name: nameOf(call, toolNames), args: args ?? {} };
  });

  const { tool_calls: _wireCalls, function_call: _legacyCall, ...additional_kwargs } = reply.additional_kwargs;
  const providerData = {
    ...(raw.reasoning !== undefined && { reasoning_content: raw.reasoning }),
    ...(raw.reasoningDetails && { reasoning_details: raw.reasoningDetails }),
    ...(hasKeys(extras) && { tool_call_extras: extras }),
  };
  const hasOddIds = [...ids].some((id) => !/^[\w-]{1,40}$/.test(id));
  const notes: ReplyNotes = {
    ...(hasKeys(unreadable) && { unreadable }),
    ...((hasKeys(providerData) || hasOddIds || Array.isArray(content)) && { provider: provider.id }),
    ...(raw.reasoningPlace && raw.reasoningPlace !== "reasoning_content" && { reasoningPlace: raw.reasoningPlace }),
  };
  // These two repeat usage_metadata.
  const { usage: _usage, tokenUsage: _tokenUsage, ...response_metadata } = reply.response_metadata;
  if (typeof content === "string") delete response_metadata.output_version;
  return new AIMessage({
    id: reply.id,
    content,
    tool_calls,
    additional_kwargs: { ...additional_kwargs, ...providerData, ...(hasKeys(notes) && { skillgate: notes }) },
    response_metadata,
    usage_metadata: reply.usage_metadata,
  });
}

/** The text is taken from the message and not from the wire, because a host's middleware may have changed it. */
function withText(
  reply: AIMessage,
  seen: RawReply | undefined,
  toolNames: string[],
): RawReply & Pick<AIMessage, "content"> {
  const calls = seen?.isPlainText || seen?.calls.length ? seen.calls : callsOf(reply);
  if (!seen?.isPlainText && typeof reply.content !== "string") return { calls, content: reply.content };
  const { text, reasoning, calls: textCalls } = readText(reply.text, toolNames);
  const thinking = reasoning ? ({ reasoning, reasoningPlace: "content" } as const) : {};
  return { ...thinking, ...seen, calls: calls.length ? calls : textCalls, content: text };
}

function callsOf(reply: AIMessage): RawCall[] {
  const written = (calls: { id?: string; name?: string; args?: string }[] = []): RawCall[] =>
    calls.map(({ id, name = "", args = "" }) => ({ id, name, arguments: args }));
  const chunks = written((reply as unknown as AIMessageChunk).tool_call_chunks);
  const parsed = (reply.tool_calls ?? []).map(({ id, name, args }) => {
    const pieces = chunks.filter((chunk) => chunk.id === id);
    return pieces.length === 1 && pieces[0] ? pieces[0] : { id, name, arguments: JSON.stringify(args) };
  });
  return [...parsed, ...written(reply.invalid_tool_calls)];
}

function argumentsOf(call: RawCall): Record<string, unknown> | undefined {
  const parsed = jsonOrText(call.arguments.trim() || "{}");
  // Some servers encode the arguments twice.
  const args = typeof parsed === "string" ? jsonOrText(parsed) : parsed;
  return isRecord(args) ? args : undefined;
}

/** Some servers leave parts of the model's call syntax in the name, as in `functions.look<|channel|>commentary`. */
function nameOf({ name }: RawCall, toolNames: string[]): string {
  const bare = name.trim().replace(/^(functions|default_api)[.:]|<\|.*$/gs, "");
  return toolNames.includes(bare) ? bare : name || "unnamed";
}

function hasKeys(record: object): boolean {
  return Object.keys(record).length > 0;
}
