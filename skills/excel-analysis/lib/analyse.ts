import type { Column } from "./columns.ts";
import { inspect } from "./inspect.ts";
import type { Request } from "./sheet.ts";
import { describeNumbers } from "./statistics.ts";
import { caveatsOf, readTable, type Table } from "./table.ts";

/** One entry of the result's `columns`. Figures that could be wrong are withheld, with the reason. */
function summarise(column: Column, table: Table, request: Request): object {
  const { name, values } = column;
  const { isData, doubt, report } = table;
  const { type, missing, examples, unit, notNumbers, problem } = inspect(column, table, request);
  const summary = { name, type, missing };
  if (problem) {
    report.warnings.push(problem);
    return { ...summary, withheld: problem };
  }
  if (!values) return { ...summary, examples };
  if (doubt?.rows.some((at) => !Number.isNaN(values[at]))) {
    return { ...summary, withheld: 'A row may be a total. See "warnings", and set "skipLines" or "countLines".' };
  }
  const numbers = values.filter((value, at) => isData[at] && !Number.isNaN(value));
  return {
    ...summary,
    unit,
    notNumbers: notNumbers || undefined,
    ...(numbers.length ? describeNumbers(numbers) : { count: 0 }),
  };
}

export async function analyse(file: string, request: Request): Promise<object> {
  const table = await readTable(file, request);
  const { sheet, otherSheets, headerLine, isData, doubt, report } = table;
  if (doubt) report.warnings.unshift(doubt.reason);
  const columns = table.columns.map((column) => summarise(column, table, request));
  const rows = doubt ? null : isData.reduce((count, flag) => count + flag, 0);
  return { sheet, otherSheets, headerLine, rows, ...caveatsOf(report), columns };
}
