/**
 * Controls, characters that draw nothing or reorder text, and blanks that pass for a space. The one
 * selector that makes a symbol a colour emoji does show.
 */
const invisible = /(?![ \t]|(?<=\p{Extended_Pictographic})\uFE0F)[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** Makes one line in which every character can be seen, by writing the others as `\u{200b}`. */
export function revealInvisible(text: string): string {
  return text.replace(invisible, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}
