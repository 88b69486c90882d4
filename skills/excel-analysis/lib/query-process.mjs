// Reads a table and one query from standard input, and writes the answer to standard output. See `query.ts`.
import { once } from "node:events";
import { json } from "node:stream/consumers";
import { Worker } from "node:worker_threads";
import Database from "better-sqlite3";

const { sql, columns, limits } = await json(process.stdin);
const quote = (name) => `"${name.replaceAll('"', '""')}"`;

/** Excel's 15 significant digits, so that 0.1 + 0.2 is 0.3. */
const tidy = (value) => (Number.isInteger(value) ? value : Number(value.toPrecision(15)));

/** On Node 24, better-sqlite3's row iterator can lose an error that a function of ours throws, so it is kept here too. */
let refusal;
function refuse(message) {
  refusal ??= message;
  throw new Error(message);
}

/** The view `data` checks each value as it is read, so a query that filters out the doubtful ones still runs. */
function createTable(database) {
  const unitsRead = new Map();
  database.function("checked", (position, value, unit) => {
    if (typeof value === "string") refuse(value);
    if (unit === null || !value) return value;
    if ((unitsRead.get(position) ?? unit) !== unit) refuse(columns[position].mixed.problem);
    unitsRead.set(position, unit);
    return value;
  });
  const stored = columns.map(({ isNumber }, at) => `c${at} ${isNumber ? "REAL" : "TEXT"}`);
  const shown = columns.map(({ name, cells, isNumber, mixed }, at) => {
    const needsCheck = isNumber && (mixed || cells.some((cell) => typeof cell === "string"));
    const unit = mixed ? `c${columns.findLastIndex((other) => other.name === mixed.unitColumn)}` : "NULL";
    return `${needsCheck ? `CAST(checked(${at}, c${at}, ${unit}) AS REAL)` : `c${at}`} AS ${quote(name)}`;
  });
  database.exec(`CREATE TABLE stored (${stored}); CREATE TEMP VIEW data AS SELECT ${shown} FROM stored`);
  const insert = database.prepare(`INSERT INTO stored VALUES (${columns.map(() => "?")})`);
  database.transaction(() => {
    for (const at of columns[0].cells.keys()) insert.run(columns.map(({ cells }) => cells[at]));
  })();
}

/** SQLite's own sums count text as 0, or as the digits that it starts with. These refuse it. */
function replaceSums(database) {
  const add = (sign) => (state, value) => {
    if (value === null) return;
    if (typeof value !== "number") refuse(`"${value}" is not a number, so its column cannot be added up.`);
    // Neumaier's summation carries what each addition rounds away.
    const [sum, term] = [state.sum, sign * value];
    state.sum += term;
    state.lost += Math.abs(sum) >= Math.abs(term) ? sum - state.sum + term : term - state.sum + sum;
    state.count += sign;
    state.largest = Math.max(state.largest, Math.abs(term));
  };
  // Digits beyond the precision of the largest term are noise, as in 0.1 + 0.2 - 0.3.
  const total = ({ sum, lost, largest }) =>
    Number((sum + lost).toFixed(Math.min(100, Math.max(0, 14 - Math.floor(Math.log10(largest))))));
  const results = {
    sum: (state) => (state.count ? total(state) : null),
    avg: (state) => (state.count ? total(state) / state.count : null),
    total,
  };
  for (const [name, result] of Object.entries(results)) {
    const start = () => ({ sum: 0, lost: 0, count: 0, largest: 0 });
    database.aggregate(name, { start, step: add(1), inverse: add(-1), result });
  }
}

/** A second thread ends this process at the limits, even if its parent has gone. */
async function startWatchdog() {
  const program = `
    const { seconds, megabytes } = require("node:worker_threads").workerData;
    const stop = (limit) => {
      require("node:fs").writeSync(2, "The query is past the limit of " + limit + ". Make it simpler.");
      process.kill(process.pid, "SIGKILL");
    };
    const before = process.memoryUsage.rss();
    setTimeout(() => stop(seconds + " s"), seconds * 1000);
    setInterval(() => process.memoryUsage.rss() - before > megabytes * 2 ** 20 && stop(megabytes + " MB"), 50);`;
  const watchdog = new Worker(program, { eval: true, execArgv: ["--input-type=commonjs"], workerData: limits });
  await once(watchdog, "online");
  watchdog.unref();
}

function answer(database) {
  // Some pragmas act as soon as they are prepared, so the first word is checked before that.
  const isSelect = /^(?:\s|--.*\n|\/\*[\s\S]*?\*\/)*(?:select|with)\b/i.test(sql);
  const statement = isSelect && database.prepare(sql);
  if (!statement?.readonly) throw new Error("Only one SELECT statement can be run.");
  const names = statement.columns().map(({ name }) => name);
  const rows = [];
  let length = 0;
  for (const cells of statement.raw().iterate()) {
    const row = cells.map((cell) => (typeof cell === "number" ? tidy(cell) : cell));
    length += JSON.stringify(row).length;
    if (rows.length === limits.rows || length > limits.characters) {
      return { truncated: `Only the first ${rows.length} rows are shown.`, columns: names, rows };
    }
    rows.push(row);
  }
  return { columns: names, rows };
}

try {
  const database = new Database(":memory:");
  database.pragma("temp_store = MEMORY");
  createTable(database);
  replaceSums(database);
  database.pragma("query_only = ON");
  await startWatchdog();
  process.stdout.write(JSON.stringify(answer(database)));
} catch (error) {
  const help = ` The table is data, with the columns ${columns.map(({ name }) => quote(name)).join(", ")}.`;
  process.stderr.write(refusal ?? error.message + (error.code === "SQLITE_ERROR" ? `.${help}` : ""));
  process.exitCode = 1;
}
