import { setTimeout } from "node:timers/promises";
import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { AIMessage } from "@langchain/core/messages";
import { isGraphBubbleUp } from "@langchain/langgraph";
import type { Emit } from "../telemetry/events.js";
import type { Secrets } from "../telemetry/secrets.js";
import { SkillgateError } from "../util/errors.js";
import { classify, type Fault } from "./provider-errors.js";

const FIRST_BACK_OFF_SECONDS = 0.5;
const MAX_WAIT_SECONDS = 120;
const QUOTED_CHARACTERS = 400;

/** The provider says that the request does not fit its window. */
export class ContextTooLong extends SkillgateError {}

/** The provider's content filter refused something in the request. */
export class ContentRefused extends SkillgateError {}

const contentFilter =
  /data_?inspection|inappropriate content|content[_ ](filter|policy|management|exists risk)|high risk|敏感/i;

export interface RetryOptions {
  model: BaseChatModel;
  fallback(): Promise<BaseChatModel | undefined>;
  retries: number;
  secrets: Secrets;
  emit: Emit;
  signal?: AbortSignal;
}

/** Backs off on passing faults, then turns to the fallback model. Any other fault is one line that says what to do. */
export async function withRetries(
  options: RetryOptions,
  call: (model: BaseChatModel) => Promise<AIMessage>,
): Promise<AIMessage> {
  const { model, retries, secrets, emit, signal } = options;
  for (let attempt = 0; ; attempt++) {
    try {
      return await call(model);
    } catch (error) {
      if (signal?.aborted || isGraphBubbleUp(error) || error instanceof SkillgateError) throw error;
      const fault = classify(error);
      // A host's model may hold a key that the environment does not.
      const { apiKey } = model as { apiKey?: unknown };
      if (typeof apiKey === "string") secrets.addNamed({ apiKey });
      const detail = secrets.redact(fault.detail).slice(0, QUOTED_CHARACTERS);
      // Not a provider's answer: a fault in the host's own model or middleware.
      if (fault.kind === "other") throw error;
      if (fault.kind !== "transient") throw refusal(fault.kind, detail);

      const seconds = fault.retryAfterSeconds ?? FIRST_BACK_OFF_SECONDS * 2 ** attempt * (1 + Math.random() / 2);
      if (attempt < retries && seconds <= MAX_WAIT_SECONDS) {
        emit({ type: "notice", message: `The model failed (${detail}). Trying again in ${seconds.toFixed(1)} s.` });
        await setTimeout(Math.ceil(seconds * 1000), undefined, { signal });
        continue;
      }
      const fallback = await options.fallback();
      if (!fallback) throw new SkillgateError(`The model failed ${attempt + 1} time(s): ${detail}`);
      emit({ type: "notice", message: `The model failed (${detail}). Using the fallback model.` });
      return withRetries({ ...options, model: fallback, fallback: async () => undefined }, call);
    }
  }
}

// No `cause`: the provider's own error may quote the key.
function refusal(kind: Fault["kind"], detail: string): SkillgateError {
  if (kind === "overflow") return new ContextTooLong(`The request does not fit the model's window: ${detail}`);
  if (kind === "key")
    return new SkillgateError(
      `The provider refused the API key. Check OPENAI_API_KEY and OPENAI_BASE_URL. (${detail})`,
    );
  if (kind === "balance")
    return new SkillgateError(`The account's balance or quota is used up. Top it up, or use another key. (${detail})`);
  if (contentFilter.test(detail))
    return new ContentRefused(
      `The provider's content filter refused the request. Reword it, or start a new thread. (${detail})`,
    );
  return new SkillgateError(`The provider refused the request: ${detail}`);
}
