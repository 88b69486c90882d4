import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { WireRequest } from "./wire-format.js";

/**
 * Sends one request, for chat completions or the Responses API. It resolves to the reply, or to a stream of its chunks.
 * `onStream` may replace a streamed HTTP response before the SDK reads it.
 */
export type SendCompletion = (
  request: WireRequest,
  options?: { signal?: AbortSignal; maxRetries?: number },
  onStream?: (response: Response) => Response,
) => Promise<unknown>;

/** The object inside a model that speaks one of the two APIs. */
interface Api {
  completionWithRetry?: SendCompletion;
  clientConfig?: { fetch?: typeof fetch };
}

/**
 * Returns a view of an @langchain/openai model whose requests go through `intercept`. The model itself is left
 * unchanged, and any other kind of model is returned as it is.
 *
 * The package has no hook for this on a model that already exists, as a host's does. So this file, and no other, reads
 * ChatOpenAI's protected `completions`, `responses` and `fields`. tests/models/intercept-completions.test.ts fails if
 * they change.
 */
export function interceptCompletions(
  model: BaseChatModel,
  intercept: (send: SendCompletion) => SendCompletion,
  useResponsesApi = false,
): BaseChatModel {
  const {
    completions = model as Api,
    responses,
    fields,
  } = model as { completions?: Api; responses?: Api; fields?: object };
  if (!completions.completionWithRetry || !/openai|deepseek/.test(model._llmType())) return model;
  const viewOf = (api: Api): BaseChatModel => derive(api, { completionWithRetry: intercept(senderOf(api)) });
  if (completions === (model as Api)) return viewOf(completions);
  const changes = {
    completions: viewOf(completions),
    responses: responses && viewOf(responses),
    ...(useResponsesApi && { useResponsesApi }),
  };
  // ChatOpenAI rebuilds itself from `fields` when tools are bound.
  return derive(model, { ...changes, fields: { ...fields, ...changes } });
}

function senderOf(api: Api): SendCompletion {
  return async (request, options, onStream) => {
    if (!request.stream || !onStream) return api.completionWithRetry?.(request, options);
    const send = api.clientConfig?.fetch ?? fetch;
    const tapped: typeof fetch = async (url, init) => onStream(await send(url, init));
    // The SDK takes a `fetch` only when a client is made, so this request gets a client of its own.
    const own = derive<Api>(api, { client: undefined, clientConfig: { ...api.clientConfig, fetch: tapped } });
    return own.completionWithRetry?.(request, options);
  };
}

function derive<View>(base: object, changes: object): View {
  return Object.assign(Object.create(base), changes);
}
