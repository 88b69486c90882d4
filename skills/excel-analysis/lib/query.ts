import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import escapeStringRegexp from "escape-string-regexp";
import type { Column } from "./columns.ts";
import { cite, exampleAt } from "./decimal-mark.ts";
import { withGroupLabels } from "./group-labels.ts";
import { inspect } from "./inspect.ts";
import { limits } from "./limits.ts";
import type { Request } from "./sheet.ts";
import { caveatsOf, readTable, type Table } from "./table.ts";
import { isMissing, toIsoDate } from "./values.ts";

/** A column as `query-process.mjs` takes it. */
interface SqlColumn {
  name: string;
  /** In a column of numbers, text is the error to raise if a query reads that cell. */
  cells: (string | number | null)[];
  isNumber?: boolean;
  /** The column that has each row's unit, and the error to raise if a query reads values in two of them. */
  mixed?: { unitColumn: string; problem: string };
}

/** SQLite would read "5 boxes" as 5 and "about 5" as 0, without a word. */
function refuseArithmetic(sql: string, name: string): void {
  const escaped = escapeStringRegexp(name);
  const column = `(?:\\w+\\.)?(?:["\`[]${escaped}["\`\\]]|(?<![\\p{L}\\d_"])${escaped}(?![\\p{L}\\d_"(]))`;
  const uses = [`${column}\\s*[-+*/]`, `[-+*/]\\s*${column}`, `\\b(?:cast|round|abs)\\s*\\(\\s*${column}`];
  if (new RegExp(uses.join("|"), "iu").test(sql.replace(/'[^']*'/g, "''"))) {
    throw new Error(`"${name}" does not hold numbers that could be read, so it cannot be calculated with.`);
  }
}

function toSqlColumns(column: Column, table: Table, request: Request & { sql: string }): SqlColumn[] {
  const { index, name, values } = column;
  const { type, problem = "", unitAt } = inspect(column, table, request);
  const data = [...table.rows.entries()].filter(([at]) => table.isData[at]);
  if (!values) {
    if (type !== "identifier") refuseArithmetic(request.sql, name);
    const isNamed = request.sql.toLowerCase().includes(name.toLowerCase());
    const given = isNamed ? withGroupLabels(column, table, request.fillDown) : data.map(([, row]) => row.cells[index]);
    const cells = given.map((cell) => {
      // "None" and "NA" can be real values among words.
      if (cell === undefined || (type !== "text" && isMissing(cell))) return null;
      return (type === "date" && toIsoDate(String(cell))) || String(cell);
    });
    if (isNamed) {
      const { warnings } = table.report;
      const missing = cells.filter((cell) => cell === null).length;
      if (missing) warnings.push(`"${name}" has no value in ${missing} row(s).`);
      if (type === "date" && cells.some((cell) => cell && !/^\d{4}|^\d\d:/.test(cell))) {
        warnings.push(`The dates in "${name}" are text as written, so they do not sort or compare as dates.`);
      }
    }
    return [{ name, cells }];
  }
  const cells = data.map(([at, row]) => {
    if (!Number.isNaN(values[at])) return values[at] as number;
    if (type === "uncalculated" && !isMissing(row.cells[index])) return problem;
    if (isMissing(row.cells[index]) || request.skipUnreadable) return null;
    return `"${name}" has ${cite(exampleAt(row, index))}, which is not a number. If the user agrees to leave such values out, set "skipUnreadable" to true.`;
  });
  if (!unitAt) return [{ name, cells, isNumber: true }];
  const unitColumn = `${name} unit`;
  return [
    { name, cells, isNumber: true, mixed: { unitColumn, problem } },
    { name: unitColumn, cells: data.map(([at]) => unitAt(at)) },
  ];
}

/** A running SQLite query cannot be interrupted from JavaScript, so it gets a process of its own. */
function runInProcess(job: object, signal?: AbortSignal): Promise<object> {
  const program = fileURLToPath(new URL("query-process.mjs", import.meta.url));
  return new Promise((resolve, reject) => {
    const child = execFile(process.execPath, [program], { signal, killSignal: "SIGKILL" }, (error, stdout, stderr) =>
      error ? reject(new Error(stderr.trim() || error.message)) : resolve(JSON.parse(stdout)),
    );
    child.stdin?.on("error", () => {}).end(JSON.stringify(job));
  });
}

export async function query(file: string, request: Request & { sql: string }, signal?: AbortSignal): Promise<object> {
  const table = await readTable(file, request);
  if (table.doubt) throw new Error(table.doubt.reason);
  const columns = table.columns.flatMap((column) => toSqlColumns(column, table, request));
  const answer = await runInProcess({ sql: request.sql, columns, limits: limits.query }, signal);
  return { sheet: table.sheet, otherSheets: table.otherSheets, ...caveatsOf(table.report), ...answer };
}
