import { CALL } from "./chat-template.js";

/** What small models write in place of the call's tag. SmolLM3 barely tells its own tags apart. */
const WRONG_TAGS = ["", "[", "```", "```json", "<think>", "</think>", "<tool_response>", "</tool_call>"];
const THINKING = /^\s*<think>.*?(<\/think>|$)/s;

/** Reads a reply as it is written. It passes on the answer's text, and holds back thinking and the start of a call. */
export class ReplyReader {
  opensCall = false;
  #written = "";
  #shown = "";
  #isStopped = false;

  constructor(
    private readonly stops: string[],
    private readonly toolNames: string[],
    private readonly onText: (text: string) => void,
  ) {}

  /** Returns false once the text has ended, at a stop string or a call. */
  add(piece: string): boolean {
    this.#written += piece;
    const text = this.#answer();
    const mayCall = this.toolNames.length > 0;
    const openings = WRONG_TAGS.flatMap((tag) => this.toolNames.map((name) => `${tag}{"name":"${name}"`));
    const starts = [this.#written, text].map((start) => start.replace(/\s/g, ""));
    const marks = mayCall ? [CALL.tag, ...this.stops] : this.stops;
    const ends = marks.map((mark) => text.indexOf(mark)).filter((index) => index >= 0);
    const isBareCall = openings.some((opening) => starts.some((start) => start.startsWith(opening)));
    if (isBareCall || ends.length > 0) {
      const end = isBareCall ? 0 : Math.min(...ends);
      this.opensCall = isBareCall || (mayCall && text.startsWith(CALL.tag, end));
      this.#isStopped = true;
      this.#show(text.slice(0, end));
    } else if (![...openings, "<think>"].some((opening) => opening.startsWith(starts[1] ?? ""))) {
      this.#show(text.slice(0, text.length - Math.max(0, ...marks.map((mark) => overlap(text, mark)))));
    }
    return !this.#isStopped;
  }

  /** Passes on what was held back, and returns the whole text. */
  end(): string {
    if (!this.#isStopped) this.#show(this.#answer());
    return this.#shown;
  }

  #answer(): string {
    return this.#written.replace(THINKING, "").trimStart();
  }

  #show(text: string): void {
    const added = text.trimEnd().slice(this.#shown.length);
    this.#shown += added;
    if (added) this.onText(added);
  }
}

/** The length of the longest start of `mark` with which `text` ends. */
function overlap(text: string, mark: string): number {
  let length = mark.length - 1;
  while (length > 0 && !text.endsWith(mark.slice(0, length))) length--;
  return length;
}
