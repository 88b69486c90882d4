import type { Column } from "./columns.ts";
import { cite, type Example, exampleAt } from "./decimal-mark.ts";
import { type Request, type Row, uncalculated } from "./sheet.ts";
import type { Table } from "./table.ts";
import { isCurrency, isMissing, readNumber, standardUnit } from "./values.ts";

/** What a column's data rows hold, and whether they can be added up. */
export interface Inspection {
  type: Column["type"] | "mixed" | "uncalculated";
  missing: number;
  /** The first few values that are not numbers. */
  examples: string[];
  notNumbers: number;
  unit?: string;
  /** Why the column has no figures, and what settles that. */
  problem?: string;
  /** Each row's unit, where they differ. */
  unitAt?: (at: number) => string;
}

const NO_UNIT = "none";
const scaleInName = /[千万亿]元|[(（][千万亿]|\b(?:thousands?|millions?|billions?)\b|\(\W?(?:k|m|mm|bn|'?000s?)\)/i;
/** Columns that give each row's unit, and the names of the columns that they apply to. */
const unitColumns: [RegExp, RegExp][] = [
  [
    /^(?:currency(?:[ _]code)?|ccy|币种|币别|货币)$/i,
    /[额价费款]|收入|支出|amount|price|cost|total|sales|revenue|value|paid|balance|salary|fee/i,
  ],
  [/^(?:units?|uom|(?:计量)?单位)$/i, /数量|重量|用量|销量|库存|数值|qty|quantity|weight|value/i],
];

/** The column that names this one's unit in each row, as "Currency" does for "Amount". */
function unitColumnOf({ name, index }: Column, { columns, rows }: Table): Column | undefined {
  const isOnlyNumber = columns.filter(({ values }) => values).length === 1;
  return columns.find((other) => {
    const [, measured] = unitColumns.find(([pattern]) => pattern.test(other.name)) ?? [];
    if (other.type !== "text" || !measured || /本位币|折合|人民币|\b(?:USD|EUR|CNY|GBP)\b/i.test(name)) return false;
    // "Unit" and "单位" also name departments and employers.
    const holdsUnits = rows.slice(0, 100).some(({ cells }) => readNumber(`1 ${cells[other.index]}`)?.unit);
    return holdsUnits && (measured.test(name) || (isOnlyNumber && Math.abs(other.index - index) === 1));
  });
}

function findUnits(
  column: Column,
  values: Float64Array,
  table: Table,
): Pick<Inspection, "unit" | "unitAt" | "problem"> {
  const { index, name } = column;
  const { rows, isData, report } = table;
  const source = unitColumnOf(column, table);
  if (!column.units.size && !column.isScaled && !source) return {};
  const namesScale = scaleInName.test(name);
  const written = (at: number): string => {
    const { cells, units } = rows[at] as Row;
    const reading = readNumber(cells[index]);
    // Under "万元", 3 and 3万 may well be the same amount.
    if (namesScale && reading?.scale) return reading.scale + (reading.unit ?? "");
    const beside = source && cells[source.index];
    return reading?.unit ?? (beside ? standardUnit(String(beside)) : units?.[index]) ?? NO_UNIT;
  };
  const found = new Set<string>();
  let largestBare = 0;
  values.forEach((value, at) => {
    if (!isData[at] || !value) return;
    const unit = written(at);
    if (unit === NO_UNIT) largestBare = Math.max(largestBare, Math.abs(value));
    else found.add(unit);
  });
  const [unit] = found;
  // People often write a currency only once, but 7 beside 5% or 2 kg could be in any unit.
  if (unit && largestBare && !isCurrency(unit) && !(unit === "%" && largestBare < 1)) found.add(NO_UNIT);
  if (found.size > 1) {
    const problem =
      `"${name}" has no figures, as it mixes units (${[...found].slice(0, 10).join(", ")}). Convert them to one, or ` +
      `use excel_query for one unit at a time, with WHERE "${name} unit" = '${unit}'.`;
    return { problem, unitAt: written };
  }
  if (unit === "%") report.assumed.push(`Percentages in "${name}" are fractions: 5% is 0.05.`);
  if (column.isScaled) report.assumed.push(`In "${name}", scales such as K, M and 万 are multiplied out.`);
  return { unit };
}

/** Adds what it assumes to the table's report. */
export function inspect(column: Column, table: Table, { skipUnreadable }: Request): Inspection {
  const { index, name, type, values } = column;
  const { assumed, warnings } = table.report;
  const examples = new Map<string, Example>();
  let [missing, notNumbers, formulas] = [0, 0, 0];
  table.rows.forEach((row, at) => {
    if (!table.isData[at] || (values && !Number.isNaN(values[at]))) return;
    const cell = row.cells[index];
    if (isMissing(cell)) missing++;
    else if (cell === uncalculated) formulas++;
    else {
      notNumbers++;
      if (examples.size < 3 && !examples.has(String(cell))) examples.set(String(cell), exampleAt(row, index));
    }
  });
  const shown = [...examples.values()];
  const found = { type, missing, notNumbers, examples: shown.map(({ value }) => value) };
  if (formulas) {
    const problem = `"${name}" has no figures: ${formulas} of its formulas have no saved result. Open and save the file in Excel.`;
    return { ...found, type: "uncalculated", problem };
  }
  if (!values) {
    if (type === "identifier") assumed.push(`"${name}" holds codes, not amounts, so it has no figures.`);
    else if (column.numbers)
      assumed.push(`"${name}" is read as ${type}, so its ${column.numbers} numbers are not summed.`);
    return found;
  }
  const unreadable = `${notNumbers} value(s) that are not numbers: ${shown.map(cite).join(", ")}`;
  if (notNumbers && skipUnreadable) warnings.push(`"${name}" leaves out ${unreadable}.`);
  const units = findUnits(column, values, table);
  if (units.problem) return { ...found, ...units, type: "mixed" };
  if (!notNumbers || skipUnreadable) return { ...found, ...units };
  const problem = `"${name}" has no figures, as it has ${unreadable}. If the user agrees to leave them out, set "skipUnreadable" to true.`;
  return { ...found, problem };
}
