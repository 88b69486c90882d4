import { type Archive, openArchive } from "./archive.ts";
import { checkSize, LimitError } from "./limits.ts";
import {
  type Cell,
  columnIndex,
  filledCells,
  type Merge,
  type Report,
  type Row,
  type Sheet,
  uncalculated,
} from "./sheet.ts";
import { kindOf } from "./values.ts";
import { readWorkbook, type Workbook } from "./workbook.ts";

const summaryFormula =
  /^(?:ROUND\()?(?:(?:SUM|AVERAGE)\(|SUBTOTAL\(\d+,)(?:\$?([A-Z]+)\$?\d+:\$?\1\$?\d+\)|[^(@]*\[[^@#]*\]\)$)/;

function sumsOwnColumn(formula: string, column: number): boolean {
  const match = summaryFormula.exec(formula);
  return match !== null && (match[1] ? columnIndex(match[1]) === column : formula.startsWith("SUBTOTAL"));
}

async function readRows(
  archive: Archive,
  workbook: Workbook,
  part: string,
  report: Report,
): Promise<{ rows: Row[]; merges: Merge[] }> {
  const merges: Merge[] = [];
  const rows: Row[] = [];
  const zeroResults: [Row, number][] = [];
  let hasRealResults = false;
  let hasHiddenRows = false;
  let hasMerges = false;
  let cellCount = 0;
  let row: Row = { line: 0, cells: [], followsGap: false };
  let column = -1;
  let cell: Record<string, string> = {};
  let value = "";
  let formula: string | undefined;
  let inside = "";
  let isPhonetic = false;

  function currentCell(): Cell {
    if (value === "") return formula !== undefined && cell.t !== "str" ? uncalculated : undefined;
    if (cell.t === "s") return workbook.strings[Number(value)]?.trim() || undefined;
    if (cell.t === "b") return value === "1" ? "TRUE" : "FALSE";
    const isNumber = (cell.t ?? "n") === "n" && Number.isFinite(Number(value));
    return isNumber ? workbook.show(Number(value), Number(cell.s ?? 0)) : value.trim() || undefined;
  }

  function endCell(): void {
    const content = currentCell();
    if (content === undefined) return;
    checkSize(0, column + 1, 0);
    row.cells[column] = content;
    const unit = typeof content === "number" && workbook.unitOf(Number(cell.s ?? 0));
    if (unit) {
      row.units ??= [];
      row.units[column] = unit;
    }
    if (formula === undefined) return;
    row.formulas = (row.formulas ?? 0) + 1;
    if (sumsOwnColumn(formula, column) && row.summaryFormula !== "sum") {
      row.summaryFormula = /AVERAGE|SUBTOTAL\((?:10)?1,/.test(formula) ? "mean" : "sum";
    }
    if (value === "0") zeroResults.push([row, column]);
    else hasRealResults ||= value !== "";
  }

  await archive.scan(part, {
    open(tag, attributes) {
      inside = tag;
      if (tag === "c") {
        cell = attributes();
        column = cell.r ? columnIndex(cell.r) : column + 1;
        value = "";
        formula = undefined;
      } else if (tag === "row") {
        const { r, hidden } = attributes();
        const line = r ? Number(r) : row.line + 1;
        row = { line, cells: [], followsGap: line > (rows.at(-1)?.line ?? 0) + 1 };
        column = -1;
        hasHiddenRows ||= hidden === "1" || hidden === "true";
        checkSize(row.line, 0, 0);
      } else if (tag === "f") formula = "";
      else if (tag === "rPh") isPhonetic = true;
      else if (tag === "mergeCell") {
        hasMerges = true;
        const [, letters, top, bottom] = /^([A-Z]+)(\d+):[A-Z]+(\d+)$/.exec(attributes().ref ?? "") ?? [];
        if (letters && top !== bottom)
          merges.push({ column: columnIndex(letters), top: Number(top), bottom: Number(bottom) });
      }
    },
    text(text) {
      if (inside === "v" || (inside === "t" && !isPhonetic)) value += text;
      else if (inside === "f") formula += text;
    },
    close(tag) {
      inside = "";
      if (tag === "c") endCell();
      else if (tag === "rPh") isPhonetic = false;
      else if (tag === "row" && row.cells.length) {
        // The copy drops the spare capacity that a grown array has.
        row.cells = row.cells.slice();
        // Most rows have the units of the one before, and can share its list.
        if (row.units && String(row.units) === String(rows.at(-1)?.units)) row.units = rows.at(-1)?.units;
        cellCount += row.cells.length;
        checkSize(rows.push(row), 0, cellCount);
      }
    },
  });
  // Libraries that cannot calculate store 0 for every formula.
  if (workbook.wantsCalculation && !hasRealResults) for (const [{ cells }, at] of zeroResults) cells[at] = uncalculated;
  if (hasHiddenRows) report.assumed.push("Hidden and filtered-out rows are included.");
  if (hasMerges)
    report.assumed.push("A merged number counts once. A label that is merged downwards applies to each row.");
  return { rows, merges };
}

const isCover = (rows: Row[]): boolean =>
  rows.length <= 10 && rows.every((row) => filledCells(row).length === 1 && kindOf(filledCells(row)[0]) !== "number");

function damaged(error: Error): never {
  if (error instanceof LimitError) throw error;
  throw new Error(`The file is not a readable xlsx workbook (${error.message}). Save it again from Excel as .xlsx.`);
}

export async function readXlsx(bytes: Buffer, wanted: string | undefined, report: Report): Promise<Sheet> {
  const archive = await openArchive(bytes).catch(damaged);
  const workbook = await readWorkbook(archive).catch(damaged);
  const names = workbook.sheets.map(({ name }) => name);
  const key = (name: string): string => name.trim().toLowerCase();
  const candidates = workbook.sheets.filter(({ name, isHidden }) => (wanted ? key(name) === key(wanted) : !isHidden));
  if (wanted && !candidates.length)
    throw new Error(`There is no sheet "${wanted}". The sheets are: ${names.join(", ")}.`);
  let cover: Sheet | undefined;
  for (const { name, part } of candidates) {
    const { rows, merges } = await readRows(archive, workbook, part, report).catch(damaged);
    if (!rows.length) continue;
    const sheet = { rows, merges, name, otherSheets: names.filter((other) => other !== name) };
    if (isCover(rows)) cover ??= sheet;
    else {
      if (cover)
        report.assumed.push(`The sheet "${cover.name}" holds only a few lines of text, so "${name}" was read.`);
      return sheet;
    }
  }
  if (cover) return cover;
  throw new Error(
    `${wanted ? `The sheet "${wanted}"` : "Every visible sheet"} is empty. The sheets are: ${names.join(", ")}.`,
  );
}
