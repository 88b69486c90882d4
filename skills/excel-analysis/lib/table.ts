import { findBody, nameColumns } from "./body.ts";
import { type Column, readColumns } from "./columns.ts";
import { findLayout } from "./header.ts";
import { type Label, labelOf } from "./labels.ts";
import { checkSize } from "./limits.ts";
import { readSheet } from "./read-sheet.ts";
import type { Merge, Report, Request, Row } from "./sheet.ts";
import { type DataRows, findDataRows } from "./totals.ts";
import { kindOf } from "./values.ts";

/** A sheet as it was understood. Both tools work from this, so their figures agree. */
export interface Table extends DataRows {
  sheet?: string;
  otherSheets?: string[];
  headerLine: number | null;
  rows: Row[];
  columns: Column[];
  report: Report;
}

function parseLines(list: string | undefined): Set<number> {
  if (!/^[\d,\s]*$/.test(list ?? "")) throw new Error(`"${list}" is not a list of lines. Write it as "6" or "6,9".`);
  return new Set(list?.match(/\d+/g)?.map(Number));
}

/** A label that is merged down several rows belongs to each. A merged number still counts once. */
function fillMergedLabels(rows: Row[], merges: Merge[]): void {
  if (!merges.length) return;
  const byLine = new Map(rows.map((row) => [row.line, row]));
  for (const { column, top, bottom } of merges) {
    const label = byLine.get(top)?.cells[column];
    if (kindOf(label) !== "word" && kindOf(label) !== "date") continue;
    for (let line = top + 1; line <= bottom; line++) {
      const row = byLine.get(line);
      if (!row || row.cells[column] !== undefined) break;
      row.cells[column] = label;
    }
  }
}

export async function readTable(file: string, request: Request): Promise<Table> {
  const report: Report = { skipped: [], assumed: [], warnings: [] };
  const lines = { skip: parseLines(request.skipLines), count: parseLines(request.countLines) };
  const { rows: all, name, otherSheets, delimiter, merges = [] } = await readSheet(file, request, report);
  const hasRange = Boolean(request.range);
  const layout = findLayout(all, hasRange, report);
  const rows = findBody(layout, delimiter, hasRange, report);
  if (rows.some((row) => row.followsGap)) report.assumed.push("Empty rows are not counted.");
  const names = nameColumns(layout, rows, report);
  checkSize(rows.length, names.length, rows.length * names.length);
  fillMergedLabels(rows, merges);

  const labels = new Map<Row, Label>();
  for (const row of rows) {
    const label = labelOf(row);
    if (label) labels.set(row, label);
  }
  const totals = new Set([...labels].filter(([, { kind }]) => kind === "total").map(([row]) => row));
  const columns = readColumns(names, rows, totals, { decimal: request.decimal, delimiter }, report);
  const headerLine = layout.header?.line ?? null;
  const dataRows = findDataRows(rows, labels, columns, lines, report);
  return { sheet: name, otherSheets, headerLine, rows, columns, report, ...dataRows };
}

const MAX_LISTED = 20;

function shorten<Item>(items: Item[]): (Item | string)[] {
  return items.length > MAX_LISTED ? [...items.slice(0, MAX_LISTED), `and ${items.length - MAX_LISTED} more`] : items;
}

/** These come before the figures in a result, so that they survive when a long one is cut. */
export function caveatsOf({ warnings, assumed, skipped }: Report): object {
  return {
    warnings: shorten(warnings),
    assumed: shorten(assumed),
    skipped: shorten(skipped.sort((a, b) => a.line - b.line)),
  };
}
