// The parts of OpenAI's wire formats that skillgate reads or changes, with the variations that other providers add.

export interface WireCall {
  index?: number;
  id?: string;
  type?: string;
  function?: { name?: string; arguments?: unknown };
  extra_content?: unknown;
}

/** An entry of OpenRouter's `reasoning_details`. */
export interface ReasoningDetail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
  signature?: string;
}

export const REASONING_FIELDS = ["reasoning_content", "reasoning", "reasoning_text"] as const;

/** Where a provider put its reasoning: in a field of the message, or in its content. */
export type ReasoningPlace = (typeof REASONING_FIELDS)[number] | "content";

export interface WireMessage extends Partial<Record<(typeof REASONING_FIELDS)[number], unknown>> {
  role?: string;
  content?: unknown;
  refusal?: string | null;
  reasoning_details?: ReasoningDetail[] | null;
  tool_calls?: WireCall[] | null;
  function_call?: WireCall["function"] | null;
}

/** A request for chat completions, which has `messages`, or for the Responses API. */
export interface WireRequest {
  messages?: WireMessage[];
  tools?: { type?: string; strict?: boolean | null }[];
  stream?: boolean;
  stream_options?: object;
}

/** A chat completion, or one chunk of it. */
export interface WireReply {
  choices?: {
    index?: number;
    delta?: WireMessage;
    message?: WireMessage;
    finish_reason?: string | null;
    usage?: unknown;
  }[];
  usage?: unknown;
}

export interface RawCall {
  id?: string;
  name: string;
  arguments: string;
  extra?: unknown;
}

/** What LangChain loses of a reply. It drops signatures, rounds numbers, and completes cut-off arguments by guessing. */
export interface RawReply {
  calls: RawCall[];
  /** A chat completion's content is plain text, whatever blocks LangChain makes of it. */
  isPlainText?: boolean;
  reasoning?: string;
  reasoningPlace?: ReasoningPlace;
  reasoningDetails?: ReasoningDetail[];
}
