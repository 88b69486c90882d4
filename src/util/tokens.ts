const ASCII_CHARACTERS_PER_TOKEN = 3.5;

/** A slightly high estimate that needs no tokenizer. A Chinese character is about one token, not a quarter of one. */
export function estimateTokens(text: string): number {
  const wide = (Buffer.byteLength(text) - text.length) / 2;
  return Math.ceil((text.length - wide) / ASCII_CHARACTERS_PER_TOKEN + wide * 1.1);
}

/** The start of the text, about as long as the given number of tokens. */
export function headOf(text: string, tokens: number): string {
  let head = text.slice(0, Math.max(1, Math.floor(tokens * ASCII_CHARACTERS_PER_TOKEN)));
  while (head.length > 1 && estimateTokens(head) > tokens) head = head.slice(0, Math.floor(head.length * 0.9));
  return head.length > 1 ? head.replace(/[\uD800-\uDBFF]$/, "") : head;
}

/** The end of the text, about as long as the given number of tokens. Providers refuse half of a character. */
export function tailOf(text: string, tokens: number): string {
  let tail = text.slice(-Math.max(1, Math.floor(tokens * ASCII_CHARACTERS_PER_TOKEN)));
  while (tail.length > 1 && estimateTokens(tail) > tokens) tail = tail.slice(Math.ceil(tail.length * 0.1));
  return tail.replace(/^[\uDC00-\uDFFF]/, "");
}

/**
 * A more exact and slower estimate, which counts words and punctuation. It is for filling a budget with short texts.
 */
export function countPieces(text: string): number {
  return text.match(/[A-Z]?[a-z]{1,9}|[A-Z]{1,3}|\d{1,3}|\S/g)?.length ?? 0;
}
