// cli/terminal/ turns results and events into text for a terminal. That text may come from a model, a tool or a skill,
// so it goes through `plain` before it is printed.

import { stripVTControlCharacters } from "node:util";

/** Makes text from a model, a tool or a skill safe to print. Of the control characters, only newline and tab stay. */
export function plain(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}

/** Like `plain`, but also puts the text on a single line. */
export function plainLine(text: string): string {
  return plain(text).replace(/\s+/g, " ").trim();
}
