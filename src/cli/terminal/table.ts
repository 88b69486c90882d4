import stringWidth from "string-width";
import { cut } from "./cut.js";
import { plain } from "./plain.js";

const GAP = 2;
const NARROWEST_LAST_COLUMN = 10;

/** Aligns columns by display width, one line a row, with no final newline. Cells may hold untrusted text. */
export function formatTable(rows: string[][]): string {
  const cleaned = rows.map((row) => row.map((cell) => plain(cell).replace(/[\n\t]+/g, " ")));
  const widths: number[] = [];
  for (const row of cleaned) {
    for (const [column, cell] of row.slice(0, -1).entries()) {
      widths[column] = Math.max(widths[column] ?? 0, stringWidth(cell) + GAP);
    }
  }
  return cleaned.map((row) => formatRow(row, widths)).join("\n");
}

function formatRow(row: string[], widths: number[]): string {
  const start = row
    .slice(0, -1)
    .map((cell, column) => cell + " ".repeat((widths[column] ?? 0) - stringWidth(cell)))
    .join("");
  const last = row.at(-1) ?? "";
  // Pipes and files have no width, and get the whole text.
  const { columns } = process.stdout;
  const shown = columns ? cut(last, Math.max(columns - stringWidth(start), NARROWEST_LAST_COLUMN)) : last;
  return (start + shown).trimEnd();
}
