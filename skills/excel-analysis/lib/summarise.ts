import type { Column } from "./columns.ts";
import { cite, type Example, exampleAt } from "./decimal-mark.ts";
import { type Report, type Row, uncalculated } from "./sheet.ts";
import { describeNumbers } from "./statistics.ts";
import { isMissing, readNumber } from "./values.ts";

/** One entry of the result's `columns`. Figures that would mislead are withheld, with a warning. */
export function summarise(column: Column, rows: Row[], isData: Uint8Array, { warnings, assumed }: Report): object {
  const { index, name, type, values, units } = column;
  const examples = new Map<string, Example>();
  const errors: Example[] = [];
  let [missing, others, formulas] = [0, 0, 0];
  rows.forEach((row, at) => {
    if (!isData[at] || (values && !Number.isNaN(values[at]))) return;
    const cell = row.cells[index];
    if (isMissing(cell)) {
      missing++;
      if (!errors.length && /^#(?!N\/A)/.test(String(cell))) errors.push(exampleAt(row, index));
    } else if (cell === uncalculated) formulas++;
    else {
      others++;
      if (examples.size < 3 && !examples.has(String(cell))) examples.set(String(cell), exampleAt(row, index));
    }
  });
  const summary = { name, type, missing };
  const shown = [...examples.values()];
  if (errors[0]) warnings.push(`"${name}" has formula errors, counted as missing, such as ${cite(errors[0])}.`);
  if (formulas) {
    warnings.push(
      `"${name}" has no figures: ${formulas} of its formulas have no saved result. Open and save the file in Excel.`,
    );
    return { ...summary, type: "uncalculated" };
  }
  if (!values) {
    if (type === "identifier") assumed.push(`"${name}" holds codes, not amounts, so it has no figures.`);
    else if (column.numbers)
      assumed.push(`"${name}" is read as ${type}, so its ${column.numbers} numbers are not summed.`);
    return { ...summary, examples: shown.map(({ value }) => value) };
  }
  if (units.size > 1) {
    warnings.push(`"${name}" has no figures, as it mixes units (${[...units].join(", ")}). Convert them to one.`);
    return { ...summary, type: "mixed" };
  }
  if (others) warnings.push(`"${name}" leaves out ${others} non-numeric value(s): ${shown.map(cite).join(", ")}.`);
  const [unit] = units;
  if (unit === "%") {
    assumed.push(`Percentages in "${name}" are fractions: 5% is 0.05.`);
    const bare = rows.find(
      (row, at) => isData[at] && Math.abs(values[at] as number) > 1 && !readNumber(row.cells[index])?.unit,
    );
    if (bare)
      warnings.push(
        `"${name}" holds percentages, but ${cite(exampleAt(bare, index))} has no %, and counts as written.`,
      );
  }
  const numbers = values.filter((value, at) => isData[at] && !Number.isNaN(value));
  return {
    ...summary,
    unit,
    notNumbers: others || undefined,
    ...(numbers.length ? describeNumbers(numbers) : { count: 0 }),
  };
}
