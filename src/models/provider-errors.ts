import { causesOf } from "../util/errors.js";

/** The reply broke off or never came. Asking again is safe. */
export class BrokenReply extends Error {}

/** Providers also say within an HTTP 200 that they filtered a reply or broke it off. */
export function checkEnding(reason: string | null | undefined): void {
  if (reason === "content_filter" || reason === "sensitive")
    throw Object.assign(new Error("The content filter ended the reply."), { status: 400 });
  if (/^(insufficient_system_resource|(network_)?error)$/.test(reason ?? ""))
    throw new BrokenReply(`The provider broke off its reply: ${reason}`);
}

export interface Fault {
  kind: "key" | "balance" | "overflow" | "transient" | "refused" | "other";
  /** One line, which may be long and may quote the key. */
  detail: string;
  retryAfterSeconds?: number;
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

export function classify(error: unknown): Fault {
  const chain = causesOf(error) as ProviderError[];
  const status = chain.find((link) => link.status)?.status;
  const text = chain.map(({ name, code, type, message }) => [name, code, type, message].join(" ")).join(" ");
  const messages = new Set([chain[0]?.message ?? String(error), chain.at(-1)?.message].filter(Boolean));
  const detail = [...messages]
    .join(" ")
    .replace(/Troubleshooting URL: \S+/g, "")
    .replace(/\s+/g, " ")
    .trim();
  const retryAfterSeconds = retryAfter(chain.find((link) => link.headers)?.headers);

  // Gemini words a limit per minute like an empty balance, but says when to come back.
  const isPassing = retryAfterSeconds !== undefined || /retry in|per ?minute/i.test(text);
  if (status === 402 || (emptyBalance.test(text) && !(isPassing && !/insufficient|current_quota|余额/i.test(text))))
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
  return { kind: isTransient ? "transient" : status ? "refused" : "other", detail, retryAfterSeconds };
}

function retryAfter(given: ProviderError["headers"]): number | undefined {
  const value = given && new Headers(given).get("retry-after");
  if (!value) return undefined;
  const seconds = /^[\d.]+$/.test(value) ? Number(value) : (Date.parse(value) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}
