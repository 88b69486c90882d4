import { AIMessage, type BaseMessage } from "@langchain/core/messages";

interface WireCall {
  index?: number;
  id?: string;
  function?: { name?: string; arguments?: string };
  extra_content?: unknown;
}

export interface WireMessage {
  role?: string;
  content?: unknown;
  reasoning_content?: string | null;
  tool_calls?: WireCall[] | null;
}

export interface WireReply {
  choices?: { delta?: WireMessage; message?: WireMessage; finish_reason?: string | null }[];
  usage?: unknown;
}

/** A reply as the provider sent it. LangChain drops signatures, and completes cut-off arguments by guessing. */
export interface RawReply {
  reasoning?: string;
  calls: { id?: string; name: string; arguments: string; extra?: unknown }[];
}

const indexes = new WeakMap<RawReply["calls"][number], number | undefined>();

/** Takes in a whole message, or one piece of a stream. */
export function addToReply(raw: RawReply, message: WireMessage, isDelta: boolean): void {
  message.role ||= "assistant";
  if (typeof message.reasoning_content === "string") raw.reasoning = (raw.reasoning ?? "") + message.reasoning_content;
  for (const { index, id, function: given, extra_content } of message.tool_calls ?? []) {
    let call = isDelta ? raw.calls.findLast((known) => indexes.get(known) === index) : undefined;
    // Gemini gives every call the same index, or none, and at times no id.
    const isOther =
      id && call?.id
        ? id !== call.id
        : !id && !call?.id && isJson(call?.arguments) && (index === undefined || given?.arguments);
    if (!call || (given?.name && isOther)) {
      call = { name: "", arguments: "" };
      raw.calls.push(call);
      indexes.set(call, index);
    }
    call.id ||= id;
    call.name ||= given?.name ?? "";
    const args = given?.arguments ?? "";
    call.arguments += typeof args === "string" ? args : JSON.stringify(args);
    call.extra ??= extra_content;
  }
}

export function isJson(text: unknown): boolean {
  try {
    return typeof text === "string" && JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}

/** Puts back on each message with calls the reasoning and signatures that it came with. */
export function withReasoning(messages: WireMessage[], history: readonly BaseMessage[]): WireMessage[] {
  const sources = history.filter(
    (message) => AIMessage.isInstance(message) && message.tool_calls?.length,
  ) as AIMessage[];
  let from = 0;
  return messages.map((message) => {
    const id = message.tool_calls?.[0]?.id;
    while (id && from < sources.length && sources[from]?.tool_calls?.[0]?.id !== id) from++;
    const source = id ? sources[from++] : undefined;
    if (!source) return message;
    const { reasoning_content, tool_call_extras: extras } = source.additional_kwargs as {
      reasoning_content?: string;
      tool_call_extras?: Record<string, unknown>;
    };
    const tool_calls = message.tool_calls?.map((call) => ({ ...call, extra_content: extras?.[call.id ?? ""] }));
    return { ...message, reasoning_content, tool_calls };
  });
}
