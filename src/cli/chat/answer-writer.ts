import wrapAnsi from "wrap-ansi";
import { plain } from "../terminal/plain.js";
import { parseBlocks, renderBlocks } from "./markdown.js";

/** Prints a model's text on standard output as it arrives. */
export interface AnswerWriter {
  write(text: string): void;
  /** Finishes the text so far, so that something else can be printed below it. More text may follow. */
  flush(): void;
}

export class PlainWriter implements AnswerWriter {
  #isMidLine = false;

  write(text: string): void {
    const safe = plain(text);
    if (safe) this.#isMidLine = !safe.endsWith("\n");
    process.stdout.write(safe);
  }

  flush(): void {
    if (this.#isMidLine) this.write("\n");
  }
}

const ERASE_ROW_ABOVE = "\x1b[A\x1b[2K";
const FRAME_MILLISECONDS = 40;
/** The last block can still grow, or turn out to belong to the one before it. */
const UNSETTLED_BLOCKS = 2;

/** Prints settled blocks once, and redraws the rest in place, as a terminal cannot redraw what has scrolled away. */
export class MarkdownWriter implements AnswerWriter {
  #text = "";
  #printedBlocks = 0;
  #draftRows = 0;
  #nextFrame: NodeJS.Timeout | undefined;

  write(text: string): void {
    this.#text += text;
    this.#nextFrame ??= setTimeout(() => this.#draw(UNSETTLED_BLOCKS), FRAME_MILLISECONDS);
  }

  flush(): void {
    this.#draw(0);
    this.#text = "";
    this.#printedBlocks = 0;
  }

  #draw(unsettled: number): void {
    clearTimeout(this.#nextFrame);
    this.#nextFrame = undefined;
    const width = process.stdout.columns || 80;
    const height = process.stdout.rows || 24;
    const blocks = parseBlocks(plain(this.#text)).slice(this.#printedBlocks);
    const settled = blocks.splice(0, blocks.length - unsettled);
    // We wrap the text ourselves, so that we know how many rows to erase.
    const draft = wrapAnsi(renderBlocks(blocks, width), width, { hard: true, wordWrap: false, trim: false });
    const draftRows = blocks.length > 0 ? draft.split("\n").slice(-Math.max(height - 1, 1)) : [];
    const settledRows = settled.length > 0 ? [renderBlocks(settled, width), ""] : [];
    const rows = [...settledRows, ...draftRows].map((row) => `${row}\n`);
    process.stdout.write(ERASE_ROW_ABOVE.repeat(this.#draftRows) + rows.join(""));
    this.#printedBlocks += settled.length;
    this.#draftRows = draftRows.length;
  }
}
