import type { BaseChatModel } from "@langchain/core/language_models/chat_models";

interface Prompt {
  system?: unknown;
  messages?: { role?: string; content?: unknown }[];
}

type Send = (request: Prompt, options: unknown) => Promise<unknown>;

/**
 * A view of a `ChatAnthropic` whose requests have cache markers, without which Claude caches nothing. Any other model is
 * returned as it is. The two methods are protected, so tests/models/providers-anthropic.test.ts fails if they change.
 */
export function withCacheMarkers(model: BaseChatModel): BaseChatModel {
  const inner = model as {
    completionWithRetry?: Send;
    createStreamWithRetry?: Send;
    requireFinishSignal?: boolean;
    anthropicApiDefault?: boolean;
  };
  if (model._llmType?.() !== "anthropic" || !inner.createStreamWithRetry) return model;
  const marking =
    (send?: Send) =>
    (request: Prompt, options: unknown): unknown =>
      send?.call(model, markPrefix(request), options);
  return Object.assign(Object.create(model), {
    completionWithRetry: marking(inner.completionWithRetry),
    createStreamWithRetry: marking(inner.createStreamWithRetry),
    // The package would otherwise stop checking that a stream is complete, once that method is replaced.
    requireFinishSignal: inner.requireFinishSignal ?? inner.anthropicApiDefault,
  });
}

/**
 * Marks the end of the system prompt, which threads share along with the tools, and the end of the conversation, which
 * the next step repeats. A request may have only four markers, so one that has the host's own is left alone.
 */
export function markPrefix<Request extends Prompt>(request: Request): Request {
  if (JSON.stringify(request).includes('"cache_control":{')) return request;
  const messages = request.messages?.map((message, index, { length }) =>
    index === length - 1 || message.role === "system" ? { ...message, content: marked(message.content) } : message,
  );
  return { ...request, messages, ...(request.system ? { system: marked(request.system) } : {}) };
}

function marked(content: unknown): unknown {
  const blocks = content && typeof content === "string" ? [{ type: "text", text: content }] : content;
  if (!Array.isArray(blocks) || blocks.length === 0) return content;
  return blocks.with(-1, { ...blocks.at(-1), cache_control: { type: "ephemeral" } });
}
