import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { WireMessage } from "./wire-format.js";

/** Sends one chat completions request. It resolves to the reply, or to a stream of its chunks. */
export type SendCompletion = (
  request: { messages?: WireMessage[]; stream?: boolean },
  options?: { signal?: AbortSignal; maxRetries?: number },
) => Promise<unknown>;

/**
 * Returns a view of an @langchain/openai model whose chat completions requests go through `intercept`. The model itself
 * is left unchanged, and any other kind of model is returned as it is.
 *
 * The package has no hook for this on a model that already exists, as a host's does. So this file, and no other, reads
 * ChatOpenAI's protected `completions` and `fields`. tests/models/intercept-completions.test.ts fails if they change.
 */
export function interceptCompletions(
  model: BaseChatModel,
  intercept: (send: SendCompletion) => SendCompletion,
): BaseChatModel {
  const { completions = model, fields } = model as { completions?: object; fields?: object };
  const send = (completions as { completionWithRetry?: SendCompletion }).completionWithRetry?.bind(completions);
  if (!send || !/openai|deepseek/.test(model._llmType())) return model;
  const view = Object.assign(Object.create(completions), { completionWithRetry: intercept(send) });
  if (completions === model) return view;
  // ChatOpenAI rebuilds itself from `fields` when tools are bound.
  return Object.assign(Object.create(model), { completions: view, fields: { ...fields, completions: view } });
}
