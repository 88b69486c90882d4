import { BARE_OPENING, CALL_OPENINGS, isInCodeBlock, splitTextCalls } from "./text-calls.js";
import type { RawCall } from "./wire-format.js";

const THINKING_TAGS = ["think", "thinking", "thought", "seed:think"];
const opensThinking = new RegExp(`^\\s*<(${THINKING_TAGS.join("|")})>`);
const LONGEST_OPENING = Math.max(...CALL_OPENINGS.map(({ length }) => length));

export interface ReplyText {
  text: string;
  reasoning?: string;
  calls: RawCall[];
}

/** Separates what a model wrote into its reasoning, its answer, and any calls that it wrote as text. */
export function readText(written: string, toolNames: string[]): ReplyText {
  const { reasoning, answer } = splitThinking(written);
  return { reasoning, ...splitTextCalls(answer, toolNames) };
}

function splitThinking(written: string): { reasoning?: string; answer: string } {
  const [opening = "", tag = "think"] = opensThinking.exec(written) ?? [];
  const end = written.indexOf(`</${tag}>`);
  if (end < 0) return opening ? { reasoning: written.slice(opening.length), answer: "" } : { answer: written };
  const reasoning = written.slice(opening.length, end);
  // Some chat templates put the opening tag in the prompt. An answer may also just mention the closing one.
  if (!opening && (/<think>|[ `'"“]$/.test(reasoning) || isInCodeBlock(reasoning))) return { answer: written };
  return { reasoning, answer: written.slice(end + `</${tag}>`.length).trimStart() };
}

/** Reads text as it streams. It passes the answer on, and holds back whatever may yet prove to be something else. */
export class TextStream {
  #written = "";
  #shown = "";
  #held = "";
  #state: "start" | "thinking" | "answer" | "call" = "start";
  #closingTag = "";

  constructor(private readonly toolNames: string[]) {}

  /** Gives the part of the answer that can now be shown. */
  add(piece: string): string {
    this.#written += piece;
    if (this.#state === "call") return "";
    this.#held += piece;
    if (this.#state === "start" && !this.#closingTag) this.#lookForThinking();
    if (this.#state === "thinking") this.#skipThinking();
    if (this.#state === "start") this.#lookForAnswer();
    if (this.#state !== "answer") return "";
    const shown = this.#held.slice(0, this.#safeLength());
    this.#held = this.#held.slice(shown.length);
    this.#shown += shown;
    return shown;
  }

  /** `rest` is the part of the answer that was held back. */
  end(): ReplyText & { rest: string } {
    const read = readText(this.#written, this.toolNames);
    return { ...read, rest: read.text.startsWith(this.#shown) ? read.text.slice(this.#shown.length) : "" };
  }

  #lookForThinking(): void {
    const tag = opensThinking.exec(this.#held)?.[1];
    if (!tag) return;
    this.#closingTag = `</${tag}>`;
    this.#state = "thinking";
  }

  #skipThinking(): void {
    const end = this.#held.indexOf(this.#closingTag);
    this.#held = this.#held.slice(end < 0 ? -this.#closingTag.length : end + this.#closingTag.length);
    if (end >= 0) this.#state = "start";
  }

  #lookForAnswer(): void {
    if (this.#closingTag) this.#held = this.#held.trimStart();
    const start = this.#held.replace(/\s/g, "");
    if (start.startsWith(BARE_OPENING)) this.#state = "call";
    else if (![BARE_OPENING, ...THINKING_TAGS.map((tag) => `<${tag}>`)].some((opening) => opening.startsWith(start)))
      this.#state = "answer";
  }

  #safeLength(): number {
    const held = this.#held;
    const starts = CALL_OPENINGS.map((opening) => held.indexOf(opening)).filter((index) => index >= 0);
    if (starts.length) {
      this.#state = "call";
      return Math.min(...starts);
    }
    for (let index = Math.max(0, held.length - LONGEST_OPENING); index < held.length; index++)
      if (CALL_OPENINGS.some((opening) => opening.startsWith(held.slice(index)))) return index;
    return held.length;
  }
}
