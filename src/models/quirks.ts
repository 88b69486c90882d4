import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { fingerprintOf } from "../util/fingerprint.js";

interface QuirkSigns {
  /** Who is known to have it. It is matched against "host model", such as "api.deepseek.com deepseek-flash". */
  knownOf?: RegExp;
  /** How a provider words its refusal. Behind a gateway, that is the only way to tell. */
  refusal?: RegExp;
}

const mistral = /(mi[sx]|code|dev|magi|mini|pix)s?tral/i;
const unknownField = "unsupported|not (permitted|allowed|supported)|extra_forbidden|unknown|unrecognized";

/** What some providers need and others do not. A rule that suits them all is always kept, and is not listed. */
const quirks = {
  /** Tools work only through OpenAI's Responses API. */
  responsesApi: {
    knownOf: /^(\w+\.)?api\.openai\.com gpt-(5\.([6-9]|\d\d)|[6-9]|\d\d\b(?!-turbo))/,
    refusal: /(use|only supported in) \/?v1\/responses|only .{0,30}Responses API/i,
  },
  /** Every request must be streamed. */
  streamOnly: {
    knownOf: /aliyuncs\.com (qwen3-\d|qwq|qvq)/,
    refusal: /non-stream(ing)? calls?|only supports? stream|stream.{0,20}must be (set to )?true/i,
  },
  /** A stream's usage cannot be asked for. */
  noStreamOptions: { refusal: /stream_options|include_usage/ },
  /** A call's id is nine letters and digits. Such ids suit any other provider that refuses an id, too. */
  shortCallIds: { knownOf: mistral, refusal: /tool[_ ]call[_ ]ids?|tool_calls\S*\.id|tool_use\S*.{0,3}ids?\b/i },
  /** Call ids are plain, and differ throughout the conversation. */
  uniqueCallIds: { knownOf: /claude/ },
  /** A user's message cannot directly follow a tool's result. */
  noUserAfterTool: { knownOf: mistral, refusal: /role 'user' after role 'tool'|must alternate/i },
  /** Two user messages cannot follow each other, as they do after a summary or a failed turn. */
  alternatingRoles: { refusal: /must alternate|successive user/i },
  /** Every assistant message needs `reasoning_content`, even one that another provider wrote. */
  reasoningRequired: {
    knownOf: /^api\.deepseek\.com |^api\.moonshot\.\w+ /,
    refusal: /reasoning_content.{0,60}(passed back|missing|required)|missing.{0,10}reasoning_content/i,
  },
  /** The provider does not take back the reasoning that it wrote. */
  noReasoningBack: {
    knownOf: /^api\.mistral\.ai /,
    refusal: new RegExp(
      `(reasoning(?!_effort)|extra_content).{0,80}(${unknownField})|(${unknownField}).{0,80}(reasoning(?!_effort)|extra_content)`,
      "i",
    ),
  },
  /** Reasoning goes back as it came, between `<think>` tags in the text. */
  thinkingInText: { knownOf: /minimax/i },
  /** A message's first call needs a thought signature, even if another provider wrote it. */
  signatureRequired: { knownOf: /^generativelanguage\.googleapis\.com /, refusal: /thought_signature/ },
  /** The model takes no images at all, as opposed to refusing one that is broken or too large. */
  noImages: {
    refusal:
      /unknown variant .image_url|image_url is only supported|not a multimodal model|at most 0 image|no endpoints found that support image|image inputs? (is|are) not supported|not support (image|vision)s?( inputs?)?\b(?! (format|type|url|size))/i,
  },
  /** The prompt is cached only up to a marker. */
  cacheMarkers: { knownOf: /^openrouter\.ai anthropic\// },
} satisfies Record<string, QuirkSigns>;

export type Quirk = keyof typeof quirks;

const learned = new WeakMap<BaseChatModel, Quirk[]>();

/** The provider behind a model, with its quirks as far as one call knows them. */
export class Provider {
  /** Stored with a reply that holds something for this provider alone. It is a hash, because clients see replies. */
  readonly id: string;
  readonly #quirks: Set<Quirk>;

  constructor(private readonly model: BaseChatModel) {
    const { model: name = "", clientConfig } = model as { model?: string; clientConfig?: { baseURL?: string } };
    const address = clientConfig && (clientConfig.baseURL ?? "https://api.openai.com");
    const description = `${address && URL.canParse(address) ? new URL(address).host : model._llmType?.()} ${name}`;
    this.id = fingerprintOf(description).slice(0, 8);
    this.#quirks = new Set([...matching("knownOf", description), ...(learned.get(model) ?? [])]);
  }

  has(quirk: Quirk): boolean {
    return this.#quirks.has(quirk);
  }

  /** Takes on a quirk that the refusal points to, and says whether there was a new one. */
  learnFrom(refusal: string): boolean {
    const quirk = matching("refusal", refusal).find((candidate) => !this.has(candidate));
    if (quirk) this.#quirks.add(quirk);
    return quirk !== undefined;
  }

  /** Keeps the quirks for the model's later calls, now that a request made with them has been accepted. */
  remember(): void {
    learned.set(this.model, [...this.#quirks]);
  }
}

function matching(sign: keyof QuirkSigns, text: string): Quirk[] {
  return (Object.keys(quirks) as Quirk[]).filter((quirk) => (quirks[quirk] as QuirkSigns)[sign]?.test(text));
}
