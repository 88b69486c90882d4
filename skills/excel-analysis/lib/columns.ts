import { chooseMark, type Evidence, exampleAt } from "./decimal-mark.ts";
import { type DecimalMark, type Report, type Row, uncalculated } from "./sheet.ts";
import { isDate, isMissing, readNumber } from "./values.ts";

export interface Column {
  index: number;
  name: string;
  type: "number" | "date" | "identifier" | "text" | "empty";
  /** Row by row, NaN where there is no number. Only for the type "number". */
  values?: Float64Array;
  units: Set<string>;
  /** Some value is written with a scale, as in "$1.2M". */
  isScaled: boolean;
  evidence: Evidence;
  /** How many cells read as numbers, whatever the type. */
  numbers: number;
}

const codeName = /电话|手机号?$|身份证|邮编|[账帐卡]号|\b(?:phone|mobile|tel|zip|postcode|postal code|isbn|iban)\b/i;
const postcodeName = /邮编|zip|post/i;
const periodTotalName = /to[ _-]date|per[ _-](?:month|period)|累计|截至|至今/i;
const amountName = /[费额量数价率]|sales|cost|price|amount|revenue|count|bill|total/i;
const dateName = /^day$|日期|月份|年月|时间|生日|(?:\b|_)(?:date|month|period|datum|dob)(?:\b|_)/i;
const compactDay = /^(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d{6})?$/;
const compactMonth = /^(?:19|20)\d\d(?:0[1-9]|1[0-2]|\.(?:0?[1-9]|1[0-2]))$/;
const daySerial = /^[2-6]\d{4}(?:\.\d+)?$/;

/** Dates written as plain numbers: 20240131, 2024.01 or Excel's 45322. */
function holdsDates(name: string, rows: Row[], index: number, count: number): boolean {
  const allMatch = (pattern: RegExp): boolean =>
    rows.every(({ cells }) => pattern.test(String(cells[index])) || !readNumber(cells[index]));
  if (amountName.test(name) || periodTotalName.test(name)) return false;
  if (!dateName.test(name)) return count > 2 && allMatch(compactDay);
  return allMatch(compactDay) || allMatch(compactMonth) || (/date|datum|日期|^day$/i.test(name) && allMatch(daySerial));
}

/** A name is not enough, since "Mobile" also counts visits. The values must be long runs of digits. */
function holdsNamedCodes(name: string, rows: Row[], index: number): boolean {
  if (!codeName.test(name) || amountName.test(name)) return false;
  const shortest = postcodeName.test(name) ? 4 : /^(?:mobile|手机)$/i.test(name) ? 9 : 7;
  const numbers = rows.slice(0, 1000).flatMap(({ cells }) => (readNumber(cells[index]) ? String(cells[index]) : []));
  const codes = numbers.filter((text) => /^\+?[\d ]+$/.test(text) && text.length >= shortest);
  return codes.length >= numbers.length * 0.8;
}

function survey(
  index: number,
  name: string,
  rows: Row[],
  labelled: Set<Row>,
): Column & Record<DecimalMark, Float64Array> {
  const dot = new Float64Array(rows.length).fill(Number.NaN);
  const comma = dot.slice();
  const units = new Set<string>();
  const evidence: Evidence = {};
  let isScaled = false;
  let [numbers, dates, words, codes, fractions, formulas] = [0, 0, 0, 0, 0, 0];
  rows.forEach((row, at) => {
    const cell = row.cells[index];
    const reading = readNumber(cell);
    if (!reading) {
      if (isMissing(cell) || labelled.has(row)) return;
      if (cell === uncalculated) formulas++;
      else if (isDate(cell)) dates++;
      else words++;
      return;
    }
    numbers++;
    dot[at] = reading["."];
    comma[at] = reading[","];
    const unit = reading.unit ?? row.units?.[index];
    if (unit) units.add(unit);
    if (reading.scale) isScaled = true;
    if (reading["."] !== reading[","]) {
      fractions++;
      const key = Number.isNaN(reading[","]) ? "." : Number.isNaN(reading["."]) ? "," : "either";
      evidence[key] ??= exampleAt(row, index);
    } else if (typeof cell === "string" ? /^'?(?:[0０][\d０-９]+|\d{16,})$/.test(cell) : Math.abs(reading["."]) >= 1e15)
      codes++;
  });
  const isCode = (codes > 0 && !fractions && !amountName.test(name)) || holdsNamedCodes(name, rows, index);
  let type: Column["type"] = "number";
  if (!numbers && !dates && !words && !formulas) type = "empty";
  else if (numbers && isCode) type = "identifier";
  else if (dates && dates * 2 >= numbers && dates >= words) type = "date";
  else if (numbers + formulas < words + dates) type = "text";
  else if (numbers && holdsDates(name, rows, index, numbers)) type = "date";
  return { index, name, type, units, isScaled, evidence, numbers, ".": dot, ",": comma };
}

/** Types each column and reads its numbers. The words in `labelled` rows, such as "Total", do not count. */
export function readColumns(
  names: { index: number; name: string }[],
  rows: Row[],
  labelled: Set<Row>,
  { decimal, delimiter }: { decimal?: DecimalMark; delimiter?: string },
  report: Report,
): Column[] {
  const surveys = names.map(({ index, name }) => survey(index, name, rows, labelled));
  const witnesses = surveys.map((column) => (column.type === "number" ? column : { ...column, evidence: {} }));
  return surveys.map(({ ".": dot, ",": comma, ...column }) => {
    if (column.type !== "number") return column;
    const mark = decimal ?? chooseMark(column, witnesses, delimiter, report.assumed);
    return { ...column, values: mark === "." ? dot : comma };
  });
}
