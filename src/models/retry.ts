import { setTimeout } from "node:timers/promises";
import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { AIMessage } from "@langchain/core/messages";
import { isGraphBubbleUp } from "@langchain/langgraph";
import type { Emit } from "../telemetry/events.js";
import type { Secrets } from "../telemetry/secrets.js";
import { causesOf, SkillgateError } from "../util/errors.js";

const FIRST_BACK_OFF_SECONDS = 0.5;
/** A limit per minute that names no wait. Three retries then wait 5, 15 and 45 s, which is past the minute. */
const FIRST_RATE_LIMIT_SECONDS = 5;
const MAX_WAIT_SECONDS = 120;
const MAX_DETAIL_LENGTH = 400;

/** The provider says that the request does not fit its window. */
export class ContextTooLong extends SkillgateError {}

/** The provider's content filter refused something in the request. */
export class ContentRefused extends SkillgateError {}

/** The reply broke off or never came. Asking again is safe. */
export class BrokenReply extends Error {}

interface Failure {
  kind: "key" | "balance" | "overflow" | "transient" | "refused" | "other";
  /** One line, which may be long and may quote the key. */
  detail: string;
  retryAfterSeconds?: number;
  isPerMinute?: boolean;
}

interface ProviderError extends Error {
  status?: number;
  code?: unknown;
  type?: unknown;
  headers?: Headers | Record<string, string>;
  /** The body of an error that came inside a stream. */
  error?: unknown;
}

const emptyBalance =
  /insufficient[_ ](quota|balance|funds|credits?)|exceeded[_ ](your[_ ])?current[_ ]quota|credit balance|arrearage|余额不足|欠费|请充值/i;
const tooLong =
  /context[_ ](length|window|size)|(prompt|input|conversation|messages?) (is |are )?too long|maximum (model|prompt) length|max_(seq|model)_len|tokens.{0,30}exceed|token limit|input (token count|length)|too many (input )?tokens|exceeds? (the )?max(imum)? length|超长|上下文.{0,6}(超|长度)/i;
const network = /^(ECONN|EPIPE|ETIMEDOUT|EAI_AGAIN|ENOTFOUND|UND_ERR|(API)?Connection|Timeout)|terminated|fetch failed/;
const perMinute = /#(token|rate)-limit|per ?min|\b[TR]PM\b/i;
const aboutMedia = /\b(image|vision|multi-?modal|audio)/i;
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

/** Retries transient failures, then tries the fallback model. Any other failure becomes one line that says what to do. */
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
      const failure = classify(error);
      // A host's model may hold a key that the environment does not.
      const { apiKey, clientConfig } = model as { apiKey?: unknown; clientConfig?: { defaultHeaders?: object } };
      const credentials = Object.entries({ apiKey, ...clientConfig?.defaultHeaders });
      secrets.addNamed(
        Object.fromEntries(credentials.filter((entry): entry is [string, string] => typeof entry[1] === "string")),
      );
      const detail = secrets.redact(failure.detail).slice(0, MAX_DETAIL_LENGTH);
      // Not a provider's answer: a fault in the host's own model or middleware.
      if (failure.kind === "other") throw error;
      if (failure.kind !== "transient") throw refusal(failure.kind, detail);

      const seconds = failure.retryAfterSeconds ?? backOffSeconds(failure, attempt);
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

function backOffSeconds({ isPerMinute }: Failure, attempt: number): number {
  const seconds = isPerMinute
    ? Math.min(60, FIRST_RATE_LIMIT_SECONDS * 3 ** attempt)
    : FIRST_BACK_OFF_SECONDS * 2 ** attempt;
  return seconds * (1 + Math.random() / 2);
}

/** All that the provider said, if it refused what the request contains, so that a changed request may pass. */
export function refusalText(error: unknown): string | undefined {
  if (isGraphBubbleUp(error) || error instanceof SkillgateError) return undefined;
  const { kind } = classify(error);
  const text = fullText(causesOf(error));
  // Ollama and llama.cpp refuse an image, or a history that their template rejects, with a 500. LangChain itself throws
  // on a block that it cannot convert.
  const isRefusal =
    kind === "refused" || (/^(transient|other)$/.test(kind) && (aboutMedia.test(text) || /must alternate/.test(text)));
  return isRefusal ? text : undefined;
}

function fullText(chain: ProviderError[]): string {
  return chain
    .map(({ name, code, type, message, error }) => [name, code, type, message, JSON.stringify(error)].join(" "))
    .join(" ");
}

// The error has no `cause`, because the provider's own error may quote the key.
function refusal(kind: Failure["kind"], detail: string): SkillgateError {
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

/** Providers word the same failure in many ways, so this goes by the message as well as the status. */
function classify(error: unknown): Failure {
  const chain = causesOf(error) as ProviderError[];
  const status = chain.find((link) => link.status)?.status;
  const text = chain.map(({ name, code, type, message }) => [name, code, type, message].join(" ")).join(" ");
  const messages = new Set([chain[0]?.message ?? String(error), chain.at(-1)?.message].filter(Boolean));
  const detail = [...messages]
    .join(" ")
    .replace(/Troubleshooting URL: \S+/g, "")
    .replace(/\s+/g, " ")
    .trim();
  const retryAfterSeconds = retryAfter(chain.find((link) => link.headers)?.headers) ?? waitIn(fullText(chain));
  const isPerMinute = perMinute.test(fullText(chain));

  // DashScope words its limit per minute like an empty balance. Only the link in the message tells them apart.
  if (/#token-limit/.test(fullText(chain)) && !/free (allocated )?quota/i.test(text))
    return { kind: "transient", detail, retryAfterSeconds, isPerMinute };
  // Gemini words a limit per minute like an empty balance, but says when to come back.
  const isTemporary = retryAfterSeconds !== undefined || isPerMinute;
  if (status === 402 || (emptyBalance.test(text) && !(isTemporary && !/insufficient|current_quota|余额/i.test(text))))
    return { kind: "balance", detail };
  if (status === 401 || /API key not valid|valid API key/i.test(text)) return { kind: "key", detail };
  if (
    status === 413 ||
    /ContextOverflow/.test(text) ||
    (status !== 429 && tooLong.test(text) && (/context/i.test(text) || !/tools?\b/i.test(text)))
  ) {
    return { kind: "overflow", detail };
  }
  const isBroken = (link: ProviderError): boolean =>
    link instanceof BrokenReply ||
    link.error !== undefined ||
    [link.name, String(link.code), link.message].some((part) => network.test(part));
  const isTransient = status ? status === 408 || status === 429 || status >= 500 : chain.some(isBroken);
  return { kind: isTransient ? "transient" : status ? "refused" : "other", detail, retryAfterSeconds, isPerMinute };
}

function retryAfter(given: ProviderError["headers"]): number | undefined {
  const headers = new Headers(given);
  const milliseconds = Number(headers.get("retry-after-ms"));
  if (milliseconds > 0) return milliseconds / 1000;
  const value = headers.get("retry-after");
  if (!value) return undefined;
  const seconds = /^[\d.]+$/.test(value) ? Number(value) : (Date.parse(value) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}

/** Reads a wait from an error's body, such as `"retryDelay": "37s"`, "try again in 1m2.5s" or "retry after 7 seconds". */
function waitIn(text: string): number | undefined {
  const wait = /(?:(?:retry|try again) (?:in|after)|retryDelay\W+) ?((?:[\d.]+ ?(?:ms|h|m|s)[a-z]* ?)+)/i.exec(
    text,
  )?.[1];
  if (!wait) return undefined;
  const unitSeconds: Record<string, number> = { ms: 0.001, mil: 0.001, h: 3600, m: 60, s: 1 };
  const parts = [...wait.toLowerCase().matchAll(/([\d.]+) ?(ms|mil|h|m|s)/g)];
  return parts.reduce((sum, [, amount, unit = "s"]) => sum + Number(amount) * (unitSeconds[unit] ?? 1), 0);
}
