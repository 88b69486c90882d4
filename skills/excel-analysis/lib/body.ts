import { isAllLabels, isNote, type Layout } from "./header.ts";
import { labelOf } from "./labels.ts";
import { columnLetters, excerpt, filledCells, type Report, type Row, skip } from "./sheet.ts";
import { isMissing, kindOf } from "./values.ts";

const unit = /^[([（]?(?:\p{Sc}|%|[千万亿]?元|[个件人吨]|USD|EUR|CNY|RMB|k?g|[kcm]?m|pcs|°C)[)\]）]?$/u;

function isUnitsRow({ cells }: Row): boolean {
  // A dash stands for a column that has no unit.
  return cells.every((cell) => isMissing(cell) || unit.test(String(cell)));
}

/** Where the footnotes begin: the last rows that have no figures, and read as notes or are set apart. */
function footnoteStart({ body, kinds, width }: Layout, isCsv: boolean): number {
  const isProse = (row: Row): boolean => {
    const filled = filledCells(row);
    const hasFigure = row.cells.some((cell, at) => kinds[at] === "number" && kindOf(cell) === "number");
    if (hasFigure && !row.followsGap) return false;
    if (isNote(row) && filled.length < Math.max(width, 3) && labelOf(row)?.kind !== "total") return true;
    const isShort = filled.length === 1 || filled.length * 2 <= width;
    return isShort && kindOf(filled[0]) === "word" && !filled.some((cell) => kindOf(cell) === "number");
  };
  const first = body.findLastIndex((row) => !isProse(row)) + 1;
  // A table of nothing but short rows has no footnotes.
  for (let at = first || body.length; at < body.length; at++) {
    const [row, previous] = [body[at] as Row, body[at - 1] as Row];
    const column = row.cells.findIndex((cell) => cell !== undefined);
    if (isNote(row) || row.followsGap || labelOf(previous)?.kind === "total") return at;
    if (width > 1 && (kinds[column] !== "word" || (isCsv && row.cells.length === 1))) return at;
  }
  return body.length;
}

/** A separator inside an unquoted value shifts every later field into the wrong column. */
function checkFields(row: Row, expected: number, usual: number, delimiter: string): void {
  const { cells, line } = row;
  if (cells.length <= expected) return;
  const text = cells.join(delimiter);
  const hasSplitNumber = cells.length > usual && delimiter === "," && /\d,\d/.test(text);
  if (!hasSplitNumber && cells.slice(expected).every((cell) => cell === undefined)) return;
  throw new Error(
    `Line ${line} has ${cells.length} fields, but the header has ${expected}: ${excerpt(text)}. ` +
      `Put quotation marks around values that contain "${delimiter}", or name the extra column in the header.`,
  );
}

/** The rows under the header, without footnotes, comments and repeated headers. */
export function findBody(layout: Layout, delimiter: string | undefined, isChosen: boolean, report: Report): Row[] {
  const { body, header, labels, kinds, width } = layout;
  const end = footnoteStart(layout, delimiter !== undefined);
  const usual = body
    .slice(0, 100)
    .reduce((least, { cells }) => Math.min(least, cells.length), Number.POSITIVE_INFINITY);
  const key = header?.cells.findIndex((cell) => cell !== undefined) ?? 0;
  let blockStart = -2;
  const rows = body.slice(0, end).filter((row, at) => {
    const { cells, line } = row;
    if (header && cells[key] === header.cells[key] && String(filledCells(row)) === String(filledCells(header))) {
      skip(report, row, "repeated header");
      return false;
    }
    if (at === 0 && header && isUnitsRow(row)) {
      skip(report, row, "units");
      return false;
    }
    if (at > 0 && row.followsGap) blockStart = at;
    const filled = filledCells(row).length;
    // A new header stands first or second after a gap, under its title, and has figures below it.
    const opensBlock =
      at === blockStart || (at === blockStart + 1 && at > 0 && filledCells(body[at - 1] as Row).length === 1);
    const isDoubleSpaced = body[at + 1]?.followsGap;
    if (!isChosen && opensBlock && !isDoubleSpaced && filled > 1 && at + 1 < end && isAllLabels(row, kinds)) {
      throw new Error(
        `Line ${line} looks like the header of a second table: ${excerpt(filledCells(row).join(" | "))}. Set "range" ` +
          `to "${header?.line ?? 1}:${(body[blockStart - 1] ?? row).line}" for the first table, or "${line}:" for the second. ` +
          `If it is all one table, set it to "${header?.line ?? 1}:".`,
      );
    }
    const isRule = typeof cells[key] === "string" && filledCells(row).every((cell) => /^[-=_]{3,}$/.test(String(cell)));
    if (isRule || (filled === 1 && width > 1 && isNote(row))) {
      skip(report, row, "note");
      return false;
    }
    if (delimiter) checkFields(row, header ? labels.length : usual, usual, delimiter);
    return true;
  });
  for (const row of body.slice(end)) skip(report, row, "footnote");
  return rows;
}

/** The columns that have a label or a value, under names that differ in more than case, as SQL needs. */
export function nameColumns({ labels }: Layout, rows: Row[], report: Report): { index: number; name: string }[] {
  const used = Array.from(labels, (label) => label !== undefined);
  for (const { cells } of rows) for (let at = 0; at < cells.length; at++) if (cells[at] !== undefined) used[at] = true;
  const taken = new Set<string>();
  return used.flatMap((isUsed, index) => {
    if (!isUsed) return [];
    const label = excerpt(labels[index] ?? `Column ${columnLetters(index)}`).replace(/\s+/g, " ");
    let name = label;
    for (let copy = 2; taken.has(name.toLowerCase()); copy++) name = `${label} (${copy})`;
    if (name !== label)
      report.assumed.push(`Column ${columnLetters(index)} repeats a name, so it is called "${name}".`);
    taken.add(name.toLowerCase());
    return [{ index, name }];
  });
}
