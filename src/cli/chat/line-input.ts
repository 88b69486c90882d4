import { createInterface, emitKeypressEvents, type Interface, type Key, type ReadLineOptions } from "node:readline";
import { PassThrough } from "node:stream";

interface ReadOptions {
  /** Earlier messages, oldest first. */
  history: string[];
  completer: ReadLineOptions["completer"];
}

/** Lines from a terminal or a pipe. Whatever arrives while nobody is reading waits for the next `read`. */
export class LineInput {
  readonly isTerminal = Boolean(process.stdin.isTTY && process.stderr.isTTY);
  /** Called for Ctrl-C. While it is unset, Ctrl-C clears the line, or ends the input if the line is empty. */
  onInterrupt: (() => void) | undefined;
  readonly #pipedLines: AsyncIterator<string, undefined> | undefined;
  readonly #release: () => void;
  #typedAhead: Keystroke[] = [];
  #editor: Interface | undefined;

  constructor() {
    if (this.isTerminal) {
      this.#release = captureKeyboard((keystroke) => this.#press(keystroke));
    } else {
      const pipe = createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY });
      this.#pipedLines = pipe[Symbol.asyncIterator]();
      this.#release = (): void => pipe.close();
    }
    process.on("SIGINT", this.#interrupt);
  }

  /** The next message, or undefined at the end of input. */
  async read(prompt: string, { history, completer }: ReadOptions): Promise<string | undefined> {
    if (this.#pipedLines) return (await this.#pipedLines.next()).value;
    const recalled = history.map((line) => line.replaceAll("\n", LINE_BREAK)).reverse();
    const line = this.#edit({ prompt, completer, history: recalled, historySize: recalled.length });
    while (this.#editor && this.#typedAhead.length > 0) this.#press(this.#typedAhead.shift() as Keystroke);
    return line;
  }

  /**
   * Asks in the middle of a turn. Undefined means no answer. Keys typed before the question never answer it. They may
   * have been meant to, so they are not sent as a message either, and wait at the next prompt.
   */
  async ask(question: string): Promise<string | undefined> {
    this.#typedAhead = this.#typedAhead.map((keystroke) =>
      /^[\r\n]$/.test(keystroke.text) ? { text: " ", key: {} } : keystroke,
    );
    if (!this.#pipedLines) return this.#edit({ prompt: question });
    process.stderr.write(`${question}\n`);
    return (await this.#pipedLines.next()).value;
  }

  close(): void {
    process.off("SIGINT", this.#interrupt);
    this.#editor?.close();
    this.#release();
  }

  /** Each line gets its own editor, fed by `#press`, so that nothing is echoed into an answer as it is drawn. */
  #edit(options: Partial<ReadLineOptions>): Promise<string | undefined> {
    const editor = createInterface({ ...options, input: new PassThrough(), output: process.stderr, terminal: true });
    this.#editor = editor;
    editor.prompt();
    return new Promise((resolve) => {
      let entered: string | undefined;
      editor.on("line", (line) => {
        entered = line.replaceAll(LINE_BREAK, "\n");
        editor.close();
      });
      editor.on("close", () => {
        this.#editor = undefined;
        if (entered === undefined) process.stderr.write("\n");
        resolve(entered);
      });
    });
  }

  #press({ text, key }: Keystroke): void {
    // readline would suspend this process alone, with the terminal still in raw mode.
    if (key.ctrl && key.name === "z") return;
    if (key.ctrl && key.name === "c") this.#interrupt();
    else if (this.#editor) this.#editor.write(text, key);
    else this.#typedAhead.push({ text, key });
  }

  readonly #interrupt = (): void => {
    if (this.onInterrupt) {
      this.#editor?.close();
      this.onInterrupt();
    } else if (this.#editor?.line) {
      this.#editor.write("", { ctrl: true, name: "e" });
      this.#editor.write("", { ctrl: true, name: "u" });
    } else if (this.isTerminal) {
      this.#editor?.close();
    } else {
      this.#release();
    }
  };
}

export interface Keystroke {
  text: string;
  key: Key;
}

/** Stands for a pasted line break, so that a paste is edited, sent and recalled as one line. */
const LINE_BREAK = "␤";

const BRACKETED_PASTE_ON = "\x1b[?2004h";
const BRACKETED_PASTE_OFF = "\x1b[?2004l";

/**
 * Reports the terminal's keys, and a whole paste as one keystroke, until the returned function is called.
 * Raw mode lasts through turns too: Ctrl-C is then a key, not a signal that would also stop the MCP servers.
 */
function captureKeyboard(onKeystroke: (keystroke: Keystroke) => void): () => void {
  let pasted: string | undefined;

  function onKeypress(text: string | undefined, key: Key): void {
    if (key.name === "paste-start") {
      pasted = "";
    } else if (pasted === undefined) {
      onKeystroke({ text: text ?? "", key });
    } else if (key.name === "paste-end") {
      onKeystroke({ text: pasted.replace(/\r\n?|\n/g, LINE_BREAK).replace(/[^\P{Cc}\t]/gu, ""), key: {} });
      pasted = undefined;
    } else {
      pasted += text ?? "";
    }
  }

  function release(): void {
    process.off("exit", release);
    process.stderr.write(BRACKETED_PASTE_OFF);
    process.stdin.off("keypress", onKeypress).setRawMode(false).pause();
  }

  emitKeypressEvents(process.stdin);
  process.stdin.setRawMode(true).on("keypress", onKeypress).resume();
  process.stderr.write(BRACKETED_PASTE_ON);
  process.on("exit", release);
  return release;
}
