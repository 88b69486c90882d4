import { AIMessage, type BaseMessage, mergeMessageRuns, ToolMessage } from "@langchain/core/messages";
import { copyMessage } from "../util/copy-message.js";
import { fingerprintOf } from "../util/fingerprint.js";
import { withPortableMedia } from "./content-blocks.js";
import type { Provider } from "./quirks.js";
import { notesOf } from "./read-reply.js";

/** Fits stored messages, which any provider or client may have written, to the provider that gets them now. */
export function fitHistory(history: readonly BaseMessage[], provider: Provider): BaseMessage[] {
  let messages = withAcceptedIds(history, provider).map((message) =>
    isForeign(message, provider) ? withoutProviderData(message) : withPortableMedia(message),
  );
  if (provider.has("noUserAfterTool")) {
    messages = messages.flatMap((message, index, all) =>
      message.type === "human" && all[index - 1]?.type === "tool"
        ? [new AIMessage("I have the results."), message]
        : [message],
    );
  }
  return provider.has("alternatingRoles") ? mergeMessageRuns(messages) : messages;
}

function isForeign(message: BaseMessage, { id }: Provider): boolean {
  return (notesOf(message).provider ?? id) !== id;
}

/** Reasoning, signatures and native blocks mean something only to the provider that wrote them. */
function withoutProviderData(message: BaseMessage): BaseMessage {
  const { skillgate } = message.additional_kwargs;
  return copyMessage(message, { content: message.text, additional_kwargs: { skillgate }, response_metadata: {} });
}

/** Replaces call ids that the provider would refuse. Every request gets the same new ids, so a cached prefix holds. */
function withAcceptedIds(history: readonly BaseMessage[], provider: Provider): BaseMessage[] {
  const isShort = provider.has("shortCallIds");
  const accepted = isShort ? /^[a-zA-Z\d]{9}$/ : /^[\w-]{1,40}$/;
  const used = new Set<string>();
  // A result directly follows its call, so only the latest reply's ids are needed.
  let newIds = new Map<string, string>();
  return history.map((message) => {
    if (ToolMessage.isInstance(message)) {
      const tool_call_id = newIds.get(message.tool_call_id);
      return tool_call_id ? copyMessage(message, { tool_call_id }) : message;
    }
    if (!AIMessage.isInstance(message)) return message;
    newIds = new Map();
    // Native blocks repeat the ids, so those stay. Kimi, too, needs its own odd ids back.
    const mayChange =
      isForeign(message, provider) ||
      (typeof message.content === "string" && (isShort || provider.has("uniqueCallIds")));
    const tool_calls = message.tool_calls?.map((call) => {
      const { id: oldId = "" } = call;
      let id = oldId;
      while (mayChange && (!accepted.test(id) || used.has(id))) id = fingerprintOf(id, `${used.size}`).slice(0, 9);
      used.add(id);
      if (id !== oldId) newIds.set(oldId, id);
      return { ...call, id };
    });
    if (newIds.size === 0) return message;
    const extras = Object.entries(message.additional_kwargs.tool_call_extras ?? {});
    const tool_call_extras = Object.fromEntries(extras.map(([id, extra]) => [newIds.get(id) ?? id, extra]));
    return copyMessage(message, { tool_calls, additional_kwargs: { ...message.additional_kwargs, tool_call_extras } });
  });
}
