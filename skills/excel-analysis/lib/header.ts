import { type Cell, filledCells, type Report, type Row, skip } from "./sheet.ts";
import { type Kind, kindOf } from "./values.ts";

export interface Layout {
  /** Absent when the table starts with data. */
  header?: Row;
  labels: Cell[];
  body: Row[];
  /** What each column mostly holds near the top. */
  kinds: Kind[];
  /** How many cells a typical row fills. */
  width: number;
}

const noteStart =
  /^(?:[*※]|#\s|\/\/|(?:注|备注|说明|(?:数据|资料)?来源|单位|制表人?|审核人?|notes?|sources?)\s*\d*[:：]|(?:generated|exported|printed|prepared) (?:on|by|at|from)\b)|[:：]$/i;

export const isNote = (row: Row): boolean => noteStart.test(String(filledCells(row)[0]).slice(0, 200));

function columnKinds(rows: Row[]): Kind[] {
  return Array.from({ length: Math.max(0, ...rows.map(({ cells }) => cells.length)) }, (_, column) => {
    const kinds = rows.map(({ cells }) => kindOf(cells[column]));
    const count = (kind: Kind): number => kinds.filter((other) => other === kind).length;
    const [numbers, dates] = [count("number"), count("date")];
    if (!numbers && !dates) return "word";
    return count("word") - 1 > numbers + dates ? "word" : dates > numbers ? "date" : "number";
  });
}

/** The row's kinds of cell in the columns that hold numbers or dates, where a label stands out. */
function contrast({ cells }: Row, kinds: Kind[]): { labels: number; values: number } {
  const found = { labels: 0, values: 0 };
  kinds.forEach((kind, column) => {
    const own = kind === "word" ? "missing" : kindOf(cells[column]);
    if (own === kind) found.values++;
    else if (own === "word" || own === "date") found.labels++;
  });
  return found;
}

/** Labels over every column of numbers or dates. */
export function isAllLabels(row: Row, kinds: Kind[]): boolean {
  const { labels, values } = contrast(row, kinds);
  return labels > 0 && values === 0 && labels * 2 > kinds.filter((kind) => kind !== "word").length;
}

/** Such as 2023, 2024 or 1, 2, 3, over figures of another sort. */
function hasPeriodLabels(row: Row, next: Row | undefined, kinds: Kind[]): boolean {
  const numbersOf = ({ cells }: Row): number[] => cells.filter((_, at) => kinds[at] === "number").map(Number);
  const areYears = (numbers: number[]): boolean => numbers.every((n) => Number.isInteger(n) && n >= 1900 && n <= 2100);
  const own = numbersOf(row);
  if (!own.length || !next) return false;
  if (areYears(own)) return !areYears(numbersOf(next));
  return own.length > 2 && own.every((n, at) => n === at + 1) && kinds.includes("word");
}

function isHeaderLike(row: Row | undefined, width: number): boolean {
  if (!row || isNote(row)) return false;
  return filledCells(row).length * 2 >= width && filledCells(row).every((cell) => kindOf(cell) === "word");
}

function findHeader(top: Row[], kinds: Kind[], width: number): number {
  let best = -1;
  let bestScore = 0;
  let fullDataRows = 0;
  for (const [at, row] of top.entries()) {
    const filled = filledCells(row).length;
    if (filled < Math.min(2, width) && !(width === 2 && row.cells.length > 1 && row.cells[0] === undefined)) continue;
    const { labels, values } = contrast(row, kinds);
    const isPeriods = !fullDataRows && !isHeaderLike(top[best], width) && hasPeriodLabels(row, top[at + 1], kinds);
    if (!labels && values && !isPeriods) {
      if (filled >= width && !isNote(row) && (best >= 0 || ++fullDataRows === 2)) break;
      continue;
    }
    if (!labels && !isPeriods && (fullDataRows || kinds.some((kind) => kind !== "word"))) continue;
    // One word in place of every figure, right under a header, is a row of data.
    const figures = row.cells.filter((_, column) => kinds[column] !== "word");
    if (best >= 0 && best === at - 1 && figures.length > 1 && new Set(figures).size === 1) continue;
    // A row of a title block loses to an equally full row after a gap, or with fewer dates and numbers in it.
    const words = row.cells.filter((cell) => cell !== undefined && kindOf(cell) === "word").length;
    const score = Math.min(filled, width) + Math.min(words, width) / 10_000 - (isNote(row) ? 0.5 : 0);
    const followsGap = labels > 0 && row.followsGap && !values;
    const isUnderTitle = width === 1 && labels > 0;
    if (score > bestScore || (score === bestScore && (followsGap || isUnderTitle))) [best, bestScore] = [at, score];
    // In a table of words alone, nothing but its place marks the header.
    if (!labels && !isPeriods && filled * 2 > width && !isNote(row)) break;
  }
  return best;
}

/** "Q1" merged over "Units" and "Amount" gives "Q1 Units" and "Q1 Amount". */
function joinLabels(upper: Row, lower: Row): Cell[] {
  let group: Cell;
  return Array.from({ length: Math.max(upper.cells.length, lower.cells.length) }, (_, at) => {
    const own = lower.cells[at];
    group = upper.cells[at] ?? (own === undefined ? undefined : group);
    return [group, own].filter((part) => part !== undefined).join(" ") || undefined;
  });
}

export function findLayout(rows: Row[], startsWithHeader: boolean, report: Report): Layout {
  const sample = rows.slice(0, 300);
  const wide = sample.filter((row) => filledCells(row).length > 1);
  const tableRows = wide.length > 1 ? wide : sample;
  const widths = tableRows.map((row) => filledCells(row).length).sort((a, b) => a - b);
  const width = widths[Math.floor(widths.length * 0.75)] ?? 1;
  const kinds = columnKinds(tableRows);
  let at = startsWithHeader ? 0 : findHeader(rows.slice(0, 100), kinds, width);
  // A label or two above the data, too few to have been a candidate.
  if (at < 0 && wide.length && rows[0]?.cells.length === wide[0]?.cells.length && rows[0] !== wide[0]) {
    if (rows[0] && contrast(rows[0], kinds).labels) at = 0;
  }
  const start =
    at >= 0
      ? at
      : Math.max(
          0,
          rows.findIndex((row) => contrast(row, kinds).values && !isNote(row)),
        );
  let titles = rows.slice(0, start);
  let header = rows[at];
  let labels = header?.cells ?? [];
  if (header) {
    const [above, below] = [rows[at - 1], rows[at + 1]];
    const hasGaps = (row: Row): boolean => kinds.some((kind, c) => kind !== "word" && row.cells[c] === undefined);
    const hasRepeats = (row: Row): boolean => new Set(filledCells(row)).size < filledCells(row).length;
    const isChinese = (row: Row): boolean => /\p{sc=Han}/u.test(String(row.cells));
    // Words where numbers belong are not enough, as "Ann, absent, absent" shows. The upper row must need completing,
    // or the lower one must have no name of its own, or be a translation.
    const isSubheader = (row: Row, upper: Row): boolean => {
      if (!isAllLabels(row, kinds)) return false;
      if (hasGaps(upper)) return true;
      const isUnnamed = kinds.every((kind, c) => kind !== "word" || [undefined, upper.cells[c]].includes(row.cells[c]));
      const isTranslation = isChinese(upper) !== isChinese(row) && !hasRepeats(row) && !hasGaps(row);
      const completes = hasRepeats(upper) || (isUnnamed && kinds.includes("word")) || isTranslation;
      return completes && contrast(row, kinds).labels > 1 && rows.length > at + 2;
    };
    if (below && !below.followsGap && String(below.cells) !== String(labels) && isSubheader(below, header)) {
      labels = joinLabels(header, below);
      report.assumed.push(`Lines ${header.line} and ${below.line} together are the header.`);
      header = { ...header, cells: labels };
      at++;
    } else if (above && !header.followsGap && filledCells(above).length > 1 && !isNote(above)) {
      if (hasRepeats(header) || above.cells.some((cell, c) => cell !== undefined && labels[c] === undefined)) {
        labels = joinLabels(above, header);
        titles = titles.slice(0, -1);
        report.assumed.push(`Lines ${above.line} and ${header.line} together are the header.`);
      }
    }
  } else {
    report.assumed.push(
      `There is no header. If line ${rows[start]?.line} is one, set "range" to "${rows[start]?.line}:".`,
    );
  }
  for (const row of titles) skip(report, row, "above the table");
  return { header, labels, body: rows.slice(header ? at + 1 : start), kinds, width };
}
