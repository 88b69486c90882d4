export type DecimalMark = "." | ",";

export interface Request {
  path: string;
  sheet?: string;
  decimal?: DecimalMark;
  range?: string;
  encoding?: string;
  skipLines?: string;
  countLines?: string;
  skipUnreadable?: boolean;
  fillDown?: boolean;
}

/** Text is trimmed and never empty. A workbook's dates are ISO text. */
export type Cell = string | number | undefined;

export interface Row {
  /** As an editor or Excel numbers it. */
  line: number;
  cells: Cell[];
  /** The line before it is empty. */
  followsGap: boolean;
  /** How many of its cells are formulas. */
  formulas?: number;
  /** A formula in it adds up or averages its own column. */
  summaryFormula?: "sum" | "mean";
  /** The unit that each cell's number format shows, such as "$". */
  units?: (string | undefined)[];
}

/** A cell that is merged from the line `top` down to the line `bottom`. */
export interface Merge {
  column: number;
  top: number;
  bottom: number;
}

export interface Sheet {
  /** Without the empty ones. */
  rows: Row[];
  name?: string;
  otherSheets?: string[];
  delimiter?: string;
  merges?: Merge[];
}

/** What the result tells besides its figures. */
export interface Report {
  skipped: { line: number; reason: string; text: string }[];
  assumed: string[];
  warnings: string[];
}

/** Stands for a formula that was saved without its result. */
export const uncalculated = "=(not calculated)";

export const filledCells = (row: Row): Cell[] => row.cells.filter((cell) => cell !== undefined);

export function excerpt(value: Cell): string {
  const text = String(value);
  return text.length > 80 ? `${text.slice(0, 80)}…` : text;
}

export const quote = (row: Row): string => `Line ${row.line} (${excerpt(filledCells(row).join(" | "))})`;

export function skip(report: Report, row: Row, reason: string): void {
  report.skipped.push({ line: row.line, reason, text: excerpt(filledCells(row).join(" | ")) });
}

/** "A" and "A7" give 0. */
export function columnIndex(reference: string): number {
  let index = 0;
  for (let at = 0; reference.charCodeAt(at) >= 65; at++) index = index * 26 + reference.charCodeAt(at) - 64;
  return index - 1;
}

export function columnLetters(index: number): string {
  return (index >= 26 ? columnLetters(Math.floor(index / 26) - 1) : "") + String.fromCharCode(65 + (index % 26));
}
