import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { BaseMessage } from "@langchain/core/messages";
import { raceWithSignal } from "@langchain/core/runnables";
import type { Settings } from "../config/settings.js";
import { interceptCompletions } from "./intercept-completions.js";
import { BrokenReply } from "./retry.js";
import { addToReply, isJson, type RawReply, type WireReply, withReasoning } from "./wire-format.js";

/**
 * A view of an @langchain/openai model for one call. It sends reasoning and signatures back, notices a stream that
 * breaks or stalls, and records the reply in `seen.raw`. Any other model is returned as it is.
 */
export function watchCompletions(
  model: BaseChatModel,
  history: readonly BaseMessage[],
  settings: Settings,
): { model: BaseChatModel; seen: { raw?: RawReply } } {
  const seen: { raw?: RawReply } = {};
  const watched = interceptCompletions(model, (send) => async (request, options) => {
    if (!request.messages) return send(request, options);
    const raw: RawReply = { calls: [] };
    seen.raw = raw;
    const requestTimer = new RequestTimer(options?.signal);
    const body = { ...request, messages: withReasoning(request.messages, history) };
    const response = await requestTimer
      .wait(send(body, { ...options, maxRetries: 0, signal: requestTimer.signal }), settings.modelTimeoutSeconds)
      .catch((error) => {
        requestTimer.dispose();
        throw error;
      });
    if (request.stream) return watchStream(response as AsyncIterable<WireReply>, raw, requestTimer, settings);
    requestTimer.dispose();
    const { message, finish_reason } = (response as WireReply).choices?.[0] ?? {};
    checkFinishReason(finish_reason);
    if (!message) throw new BrokenReply(`The reply has no message: ${JSON.stringify(response)}`);
    addToReply(raw, message, false);
    // LangChain prints advice to upgrade when it cannot parse a call. `raw` keeps what was sent.
    for (const { function: given } of message.tool_calls ?? []) {
      if (given && !isJson(given.arguments)) given.arguments = "{}";
    }
    return response;
  });
  return { model: watched, seen };
}

/** Aborts a request when the caller cancels, or when the provider is silent for too long. */
class RequestTimer {
  readonly #stop = new AbortController();
  readonly signal: AbortSignal = this.#stop.signal;
  readonly #onCancel = (): void => this.#stop.abort(this.cancel?.reason);

  constructor(private readonly cancel: AbortSignal | undefined) {
    // Not AbortSignal.any: Node keeps such a signal alive for as long as it has a listener.
    if (cancel?.aborted) this.#onCancel();
    cancel?.addEventListener("abort", this.#onCancel);
  }

  /** All attempts of a step share its signal, and Node warns of more than ten listeners. */
  dispose(): void {
    this.cancel?.removeEventListener("abort", this.#onCancel);
  }

  async wait<T>(work: Promise<T>, seconds: number): Promise<T> {
    const timer = setTimeout(() => this.#stop.abort(new BrokenReply(`No output for ${seconds} s.`)), seconds * 1000);
    try {
      return await raceWithSignal(work, this.signal);
    } catch (error) {
      throw this.#stop.signal.reason ?? error;
    } finally {
      clearTimeout(timer);
    }
  }
}

async function* watchStream(
  stream: AsyncIterable<WireReply>,
  raw: RawReply,
  requestTimer: RequestTimer,
  settings: Settings,
): AsyncGenerator<WireReply> {
  const chunks = stream[Symbol.asyncIterator]();
  let hasBegun = false;
  let isFinished = false;
  try {
    while (true) {
      // A model may think in silence for long, but not fall silent once it has begun.
      const next: IteratorResult<WireReply> = await requestTimer
        .wait(chunks.next(), hasBegun ? settings.modelStallSeconds : settings.modelTimeoutSeconds)
        .catch((error) => {
          throw error instanceof SyntaxError ? new BrokenReply(`The stream broke: ${error.message}`) : error;
        });
      if (next.done) break;
      const { delta, finish_reason }: NonNullable<WireReply["choices"]>[number] = next.value.choices?.[0] ?? {};
      checkFinishReason(finish_reason);
      // Some gateways give no finish_reason, but end with a chunk that holds only the usage.
      isFinished ||= Boolean(finish_reason || (!delta && next.value.usage));
      hasBegun ||= Boolean(delta?.content || delta?.reasoning_content || delta?.tool_calls);
      if (delta) addToReply(raw, delta, true);
      yield next.value;
    }
  } finally {
    requestTimer.dispose();
  }
  if (!isFinished) throw new BrokenReply("The stream ended before the reply did.");
}

/** Providers also say within an HTTP 200 that they filtered a reply or broke it off. */
function checkFinishReason(reason: string | null | undefined): void {
  if (reason === "content_filter" || reason === "sensitive")
    throw Object.assign(new Error("The content filter ended the reply."), { status: 400 });
  if (/^(insufficient_system_resource|(network_)?error)$/.test(reason ?? ""))
    throw new BrokenReply(`The provider broke off its reply: ${reason}`);
}
