import { findBody, nameColumns } from "./body.ts";
import { readColumns } from "./columns.ts";
import { findLayout } from "./header.ts";
import { checkSize } from "./limits.ts";
import { readSheet } from "./read-sheet.ts";
import type { Report, Request } from "./sheet.ts";
import { summarise } from "./summarise.ts";
import { findDataRows, totalLabel } from "./totals.ts";

const maxListed = 20;

function shorten<Item>(items: Item[]): (Item | string)[] {
  return items.length > maxListed ? [...items.slice(0, maxListed), `and ${items.length - maxListed} more`] : items;
}

export async function analyse(file: string, request: Request): Promise<object> {
  const report: Report = { skipped: [], assumed: [], warnings: [] };
  const { rows: all, name, otherSheets, delimiter } = await readSheet(file, request, report);
  const hasRange = Boolean(request.range);
  const layout = findLayout(all, hasRange, report);
  const rows = findBody(layout, delimiter, hasRange, report);
  if (rows.some((row) => row.followsGap)) report.assumed.push("Empty rows are not counted.");
  const names = nameColumns(layout, rows, report);
  checkSize(rows.length, names.length, rows.length * names.length);

  const labels: Parameters<typeof findDataRows>[1] = new Map();
  for (const row of rows) {
    const label = totalLabel(row);
    if (label) labels.set(row, label);
  }
  const totals = new Set([...labels].filter(([, label]) => label === "total").map(([row]) => row));
  const columns = readColumns(names, rows, totals, { decimal: request.decimal, delimiter }, report);
  const isData = findDataRows(rows, labels, columns, report);
  const summaries = columns.map((column) => summarise(column, rows, isData, report));
  // The caveats come before the columns, so that they survive when a long result is cut.
  return {
    sheet: name,
    otherSheets,
    headerLine: layout.header?.line ?? null,
    rows: isData.reduce((count, flag) => count + flag, 0),
    warnings: shorten(report.warnings),
    assumed: shorten(report.assumed),
    skipped: shorten(report.skipped.sort((a, b) => a.line - b.line)),
    columns: summaries,
  };
}
