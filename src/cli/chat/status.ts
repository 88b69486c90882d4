import picocolors from "picocolors";
import { plain } from "../terminal/plain.js";

const colors = colorsFor(process.stderr);

export const PROMPT = colors.bold(colors.green("> "));

/** Prints anything that is not an answer. It goes to standard error. */
export function show(text: string, style: "reset" | "dim" | "yellow" | "red" = "reset"): void {
  process.stderr.write(`${colors[style](plain(text))}\n`);
}

/** Colours for one stream. picocolors' own default would colour pipes on Windows and in CI. */
export function colorsFor(stream: NodeJS.WriteStream): ReturnType<typeof picocolors.createColors> {
  return picocolors.createColors(Boolean(stream.isTTY) && stream.hasColors());
}
