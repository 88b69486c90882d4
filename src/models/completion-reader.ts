import { isRecord } from "../util/json.js";
import { CallPieces } from "./call-pieces.js";
import { TextStream } from "./reply-text.js";
import { BrokenReply } from "./retry.js";
import {
  type RawReply,
  REASONING_FIELDS,
  type ReasoningDetail,
  type WireMessage,
  type WireReply,
} from "./wire-format.js";

/** Reads one chat completion, whole or in chunks. It records the reply in `raw`, and gives LangChain OpenAI's shape. */
export class CompletionReader {
  readonly raw: RawReply = { calls: [], isPlainText: true };
  /** Whether the provider has said that the reply is complete. */
  isFinished = false;
  readonly #calls = new CallPieces();
  readonly #text: TextStream;
  #finishReason: string | null | undefined;
  #latest: WireReply = {};

  constructor(toolNames: string[]) {
    this.#text = new TextStream(toolNames);
  }

  readWhole(reply: WireReply): WireReply {
    const { message, finish_reason } = reply.choices?.[0] ?? {};
    this.#noteFinish(finish_reason);
    if (!message) throw new BrokenReply(`The reply has no message: ${JSON.stringify(reply)}`);
    this.#latest = reply;
    this.#read(message, false);
    return this.whole(message);
  }

  /** Cleans the chunk in place, and says whether it had any output. */
  readChunk(chunk: WireReply): boolean {
    const choice = chunk.choices?.[0] ?? {};
    const { delta } = choice;
    this.#noteFinish(choice.finish_reason);
    // Kimi reports the usage inside the choice.
    chunk.usage ??= choice.usage;
    this.#latest = { ...chunk, usage: chunk.usage ?? this.#latest.usage };
    // Some gateways give no finish_reason, but end with a chunk that holds only the usage.
    this.isFinished ||= Boolean(!delta && chunk.usage);
    if (!delta) return false;
    const { role: _role, ...output } = delta;
    choice.delta = { ...delta, role: "assistant", ...this.#read(delta, true) };
    return Object.values(output).some(Boolean);
  }

  /** Ends a stream, with one more chunk if text was held back. */
  lastChunks(): WireReply[] {
    const { rest } = this.#end();
    const delta = { role: "assistant", content: rest };
    return rest ? [{ ...this.#latest, usage: undefined, choices: [{ index: 0, delta }] }] : [];
  }

  /** Ends the reading, and gives all of it as one completion. */
  whole(fields: WireMessage = {}): WireReply {
    const { text: content } = this.#end();
    // LangChain prints advice to upgrade when it cannot parse a call. `raw` keeps what was sent.
    const tool_calls = this.raw.calls.map(({ id, name, arguments: args }) => ({
      id,
      type: "function",
      function: { name, arguments: isJson(args) ? args : "{}" },
    }));
    const message = { ...fields, role: "assistant", content, tool_calls };
    const choice = { ...this.#latest.choices?.[0], index: 0, message, finish_reason: this.#finishReason };
    return { ...this.#latest, choices: [choice] };
  }

  #read(message: WireMessage, isStreamed: boolean): WireMessage {
    const { raw } = this;
    const { content, refusal, reasoning_details: details, tool_calls: calls, function_call: legacyCall } = message;
    // Some gateways send the same reasoning in two fields, and Mistral sends it as a block of the content.
    const field = REASONING_FIELDS.find((name) => message[name] && typeof message[name] === "string");
    const reasoning = field ? String(message[field]) : thinkingOf(content);
    if (reasoning) raw.reasoningPlace ??= field ?? "content";
    if (reasoning || message.reasoning_content === "") raw.reasoning = (raw.reasoning ?? "") + reasoning;
    for (const detail of Array.isArray(details) ? details : []) this.#addDetail(detail, isStreamed);
    for (const call of calls?.length ? calls : legacyCall ? [{ function: legacyCall }] : [])
      this.#calls.add(call, isStreamed);
    return {
      content: this.#text.add(textOf(content) || (refusal ?? "")),
      reasoning_content: reasoning || undefined,
    };
  }

  /** A streamed entry comes in pieces, but its signature holds only for the whole text. */
  #addDetail(detail: ReasoningDetail, isStreamed: boolean): void {
    this.raw.reasoningDetails ??= [];
    const last = this.raw.reasoningDetails.at(-1);
    const field = detail.type === "reasoning.text" ? "text" : detail.type === "reasoning.summary" ? "summary" : "";
    if (!isStreamed || !field || !last || last.type !== detail.type || last.index !== detail.index || last.signature) {
      this.raw.reasoningDetails.push({ ...detail });
      return;
    }
    const given = Object.fromEntries(Object.entries(detail).filter(([, value]) => value));
    Object.assign(last, given, { [field]: (last[field] ?? "") + (detail[field] ?? "") });
  }

  #end(): { text: string; rest: string } {
    const { reasoning, calls: textCalls, ...answer } = this.#text.end();
    const calls = this.#calls.calls(this.#finishReason === "length");
    // A server that parsed the calls may also leave their markup in the text.
    this.raw.calls = calls.length ? calls : textCalls;
    if (reasoning && !this.raw.reasoning) Object.assign(this.raw, { reasoning, reasoningPlace: "content" });
    return answer;
  }

  /** Providers also say within an HTTP 200 that they filtered a reply or broke it off. */
  #noteFinish(reason: string | null | undefined): void {
    if (!reason) return;
    if (reason === "content_filter" || reason === "sensitive")
      throw Object.assign(new Error("The content filter ended the reply."), { status: 400 });
    if (/^(insufficient_system_resource|(network_)?error)$|malformed_function_call/i.test(reason))
      throw new BrokenReply(`The provider broke off its reply: ${reason}`);
    this.#finishReason = reason;
    this.isFinished = true;
  }
}

/** The text of content that is a string or a list of blocks. */
export function textOf(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content.map((block) => textOf(isRecord(block) && block.type === "text" ? block.text : block)).join("");
}

function thinkingOf(content: unknown): string {
  return Array.isArray(content) ? content.map((block) => textOf(block?.thinking)).join("") : "";
}

function isJson(text: string): boolean {
  try {
    return JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}
