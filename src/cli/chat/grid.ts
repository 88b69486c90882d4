import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";

type Alignment = "left" | "center" | "right" | null;

interface Grid {
  header: string[];
  rows: string[][];
  align: Alignment[];
}

const SEPARATOR = " │ ";
/** A column must fit one Chinese character. */
const MIN_COLUMN_WIDTH = 2;

/** Draws a table by display width. Where it would be wider than `width`, the widest cells wrap. */
export function drawGrid({ header, rows, align }: Grid, width: number): string {
  const natural = header.map((_, column) => Math.max(...[header, ...rows].map((row) => widthOf(row[column] ?? ""))));
  const widths = shrink(natural, width - SEPARATOR.length * (header.length - 1));
  const rule = widths.map((columns) => "─".repeat(columns)).join("─┼─");
  return [drawRow(header, widths, align), rule, ...rows.map((row) => drawRow(row, widths, align))].join("\n");
}

function widthOf(cell: string): number {
  return Math.max(...cell.split("\n").map((line) => stringWidth(line)));
}

function shrink(natural: number[], room: number): number[] {
  const capped = (cap: number): number[] => natural.map((width) => Math.min(width, cap));
  let cap = Math.max(room, MIN_COLUMN_WIDTH);
  while (cap > MIN_COLUMN_WIDTH && capped(cap).reduce((sum, width) => sum + width, 0) > room) cap -= 1;
  return capped(cap);
}

function drawRow(row: string[], widths: number[], align: Alignment[]): string {
  const cells = widths.map((width, column) => wrapAnsi(row[column] ?? "", width, { hard: true }).split("\n"));
  const height = Math.max(...cells.map((lines) => lines.length));
  return Array.from({ length: height }, (_, line) =>
    widths
      .map((width, column) => pad(cells[column]?.[line] ?? "", width, align[column] ?? null))
      .join(SEPARATOR)
      .trimEnd(),
  ).join("\n");
}

function pad(text: string, width: number, align: Alignment): string {
  const spare = Math.max(width - stringWidth(text), 0);
  const before = { left: 0, center: Math.floor(spare / 2), right: spare }[align ?? "left"];
  return " ".repeat(before) + text + " ".repeat(spare - before);
}
