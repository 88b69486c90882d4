import { stem } from "porter2";

const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}\\p{sc=Thai}";
// Splitting at ASCII punctuation first is several times quicker than matching Unicode classes over whole bodies.
const CHUNK = /[0-9A-Za-z\u0080-\uffff]+/g;
const WORD = new RegExp(`(?<run>[${UNSPACED}]+)|(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])+`, "gu");
const CAMEL_HUMP = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;

const STOP_WORDS = new Set(
  `a about also am an and any are as at be been but by can could d did do does for from had has have he her here him his
  how i if in into is it its just ll m me my of on or our please re s she should so some t than that the their them then
  there these they this those to us ve was we were what when where which who why will with would you your`.split(/\s+/),
);

/** Pieces of text that can be analysed alone, so that an index can remember the terms of each. */
export function chunksOf(text: string): string[] {
  return text.match(CHUNK) ?? [];
}

/** Stems of words, and overlapping pairs of characters for scripts that are written without spaces. */
export function termsOf(text: string): string[] {
  const terms: string[] = [];
  for (const { 0: word, groups } of text.normalize("NFKC").matchAll(WORD)) {
    if (groups?.run) {
      const characters = [...word];
      if (characters.length === 1) terms.push(word);
      for (let at = 1; at < characters.length; at++) terms.push(`${characters[at - 1]}${characters[at]}`);
      continue;
    }
    const humps = word.split(CAMEL_HUMP);
    for (const part of humps.length > 1 ? [word, ...humps] : humps) {
      const lower = part.toLowerCase();
      if (!STOP_WORDS.has(lower)) terms.push(stem(lower));
    }
  }
  return terms;
}
