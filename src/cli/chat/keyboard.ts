import { emitKeypressEvents, type Key } from "node:readline";

export interface Keystroke {
  text: string;
  key: Key;
}

/** Stands for a pasted line break, so that a paste is edited, sent and recalled as one line. */
export const LINE_BREAK = "␤";

const MARK_PASTES = "\x1b[?2004h";
const STOP_MARKING_PASTES = "\x1b[?2004l";

/**
 * Reports the terminal's keys, and a whole paste as one keystroke, until the returned function is called.
 * Raw mode lasts through turns too: Ctrl-C is then a key, not a signal that would also stop the MCP servers.
 */
export function captureKeyboard(onKeystroke: (keystroke: Keystroke) => void): () => void {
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
    process.stderr.write(STOP_MARKING_PASTES);
    process.stdin.off("keypress", onKeypress).setRawMode(false).pause();
  }

  emitKeypressEvents(process.stdin);
  process.stdin.setRawMode(true).on("keypress", onKeypress).resume();
  process.stderr.write(MARK_PASTES);
  process.on("exit", release);
  return release;
}
