import stringWidth from "string-width";

const graphemes = new Intl.Segmenter();

/** Shortens one line of plain text to `width` terminal columns, ending it with "..." if anything was left out. */
export function cut(text: string, width: number): string {
  let used = 0;
  let kept = "";
  for (const { segment } of graphemes.segment(text)) {
    used += stringWidth(segment);
    // Three dots, because Chinese terminals disagree on how wide "…" is.
    if (used > width) return `${kept}...`;
    if (used <= width - 3) kept += segment;
  }
  return text;
}
