import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { markPrefix } from "./cache-markers.js";
import { textOf } from "./completion-reader.js";
import type { Provider } from "./quirks.js";
import { notesOf } from "./read-reply.js";
import type { ReasoningDetail, WireMessage, WireRequest } from "./wire-format.js";

/** Google takes this in place of a signature, on a call that Gemini did not write. */
const NO_SIGNATURE = { google: { thought_signature: "skip_thought_signature_validator" } };

/** Makes the changes to a chat completions request that LangChain's messages cannot express. */
export function fitRequest(request: WireRequest, history: readonly BaseMessage[], provider: Provider): WireRequest {
  const replies = history.filter((message) => AIMessage.isInstance(message));
  let next = 0;
  const messages = request.messages?.map((message) => {
    if (message.role !== "assistant") return message;
    // A host's middleware may have added or removed messages, so they are not matched by position.
    const key = message.tool_calls?.[0]?.id ?? textOf(message.content);
    const index = replies.findIndex((reply, at) => at >= next && (reply.tool_calls?.[0]?.id ?? reply.text) === key);
    if (index >= 0) next = index + 1;
    return fitReply(message, provider.has("noReasoningBack") ? undefined : replies[index], provider);
  });
  const fitted = { ...request, messages };
  if (provider.has("streamOnly") && !request.stream)
    Object.assign(fitted, { stream: true, stream_options: { include_usage: true } });
  if (provider.has("noStreamOptions")) delete fitted.stream_options;
  return provider.has("cacheMarkers") ? markPrefix(fitted) : fitted;
}

/** Puts back the reasoning and signatures that a reply came with, and fills in those that the provider demands. */
function fitReply(message: WireMessage, stored: AIMessage | undefined, provider: Provider): WireMessage {
  const { reasoning_content, reasoning_details, tool_call_extras } = (stored?.additional_kwargs ?? {}) as {
    reasoning_content?: string;
    reasoning_details?: ReasoningDetail[];
    tool_call_extras?: Record<string, unknown>;
  };
  const tool_calls = message.tool_calls?.map((call, index) => {
    const filler = index === 0 && provider.has("signatureRequired") ? NO_SIGNATURE : undefined;
    return { ...call, extra_content: tool_call_extras?.[call.id ?? ""] ?? filler };
  });
  // Several providers refuse a list of blocks from the assistant, and some models begin to imitate one.
  const fitted: WireMessage = { ...message, content: textOf(message.content), reasoning_details, tool_calls };
  const place = (stored && notesOf(stored).reasoningPlace) ?? "reasoning_content";
  if (place !== "content") fitted[place] = reasoning_content;
  else if (reasoning_content && provider.has("thinkingInText"))
    fitted.content = `<think>${reasoning_content}</think>\n\n${fitted.content}`;
  // An empty string counts as missing with some providers.
  if (provider.has("reasoningRequired")) fitted.reasoning_content ??= " ";
  return fitted;
}
