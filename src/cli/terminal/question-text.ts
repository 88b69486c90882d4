import wrapAnsi from "wrap-ansi";
import type { ApprovalRequest } from "../../adapters/graph/approvals.js";
import type { PreviewSection } from "../../tools/call-preview.js";
import { revealInvisible } from "../../util/visible-text.js";
import { colorsFor } from "./colors.js";

export type Action = ApprovalRequest["actionRequests"][number];

const GUTTER = "  │ ";
/** Marks the rest of a line that is wider than the screen, so that it cannot pass for a line of its own. */
const WRAPPED_GUTTER = "  ┆ ";

/** A question with all that it would approve, for standard error. */
export function describeQuestion({ name, description, kind }: Action, preview: PreviewSection[]): string {
  const colors = colorsFor(process.stderr);
  const { columns, rows: height } = process.stderr;
  // This is the model's own question, with an option on each line, and it approves nothing.
  if (name === "ask_user" && kind === "input")
    return colors.yellow(
      `? ${description
        .split("\n")
        .map((line) => wrapProse(revealInvisible(line)))
        .join("\n  ")}`,
    );
  const question = description.replace(/\s+/g, " ").trim();
  const heading = revealInvisible(
    question.includes(name) || name === "run_command" ? question : `${question} (${name})`,
  );
  const diffColors: Record<string, (text: string) => string> = { "+": colors.green, "-": colors.red, "@": colors.cyan };

  const rows = preview.flatMap(({ title, format, lines }) => [
    `  ${colors.bold(title)}`,
    ...lines.flatMap((line) => {
      const paint = (format === "diff" && diffColors[line.charAt(0)]) || String;
      return wrap(line, columns).map((row, index) => colors.dim(index ? WRAPPED_GUTTER : GUTTER) + paint(row));
    }),
  ]);
  // The choices take a few more rows, and padding must not push a script's start off the screen unnoticed.
  if (height && rows.length > height - 8)
    rows.push(colors.yellow(`  That is ${rows.length} rows. Scroll up to read them all.`));
  return [colors.yellow(wrapProse(`? ${heading}`)), ...rows].join("\n");
}

/** Breaks a sentence between words, and indents what follows its first row. */
export function wrapProse(text: string): string {
  const { columns } = process.stderr;
  return columns ? wrapAnsi(text, Math.max(columns - 2, 2)).replaceAll("\n", "\n  ") : text;
}

/** Pipes and files have no width, and get the line as it is. */
function wrap(line: string, columns: number | undefined): string[] {
  if (!columns) return [line];
  const width = Math.max(columns - GUTTER.length, 2);
  return wrapAnsi(line.replaceAll("\t", "    "), width, { hard: true, wordWrap: false, trim: false }).split("\n");
}
