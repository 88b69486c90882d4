import { colorsFor } from "../terminal/colors.js";
import { plain } from "../terminal/plain.js";

const colors = colorsFor(process.stderr);

export const PROMPT = colors.bold(colors.green("> "));

/** Prints anything that is not an answer. It goes to standard error. */
export function show(text: string, style: "reset" | "dim" | "yellow" | "red" = "reset"): void {
  process.stderr.write(`${colors[style](plain(text))}\n`);
}
