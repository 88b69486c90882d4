import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { call, scenario } from "skillgate/testing";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { repository, tempFolder } from "../support/files.js";
import { initdb, startPostgres } from "../support/postgres.js";
import { lacks } from "../support/programs.js";

// The first run downloads DBHub.
vi.setConfig({ testTimeout: 330_000 });
afterEach(() => vi.unstubAllEnvs());

async function start(dsn) {
  // npx needs the real home for its settings and cache.
  for (const name of ["HOME", "USERPROFILE"]) vi.stubEnv(name, process.env.REAL_HOME);
  vi.stubEnv("SQL_ANALYSIS_DSN", dsn);
  const chat = await scenario({ skills: [join(repository, "skills")] });
  onTestFinished(() => chat.close());
  const use = async (tool, args) => (await chat.say("Go on.", call(tool, args), "Done.")).toolCalls[0];
  const sql = (text) => use("execute_sql", { sql: text });
  return {
    chat,
    use,
    sql,
    load: () => use("load_skill", { name: "sql-analysis" }),
    rows: async (text) => JSON.parse((await sql(text)).result).data.rows,
    async expectRefused(statements) {
      for (const text of statements) {
        expect(await sql(text), text).toMatchObject({ ok: false, result: expect.stringMatching(/read.?only/i) });
      }
    },
  };
}

const commonWrites = [
  "DELETE FROM employee",
  "DROP TABLE employee",
  "SELECT 1; DELETE FROM employee",
  "WITH gone AS (SELECT 1) DELETE FROM employee",
  "SELECT * INTO copy FROM employee",
];

async function expectSqliteUnwritable({ sql, rows, expectRefused }) {
  const copy = join(tempFolder(), "copy.db");
  await sql("PRAGMA query_only = OFF");
  await expectRefused([
    ...commonWrites,
    `ATTACH '${copy}' AS copy`,
    `VACUUM INTO '${copy}'`,
    "PRAGMA user_version = 7",
  ]);
  expect(await rows("SELECT * FROM pragma_user_version")).toEqual([{ user_version: 0 }]);
  expect(existsSync(copy)).toBe(false);
}

test("the sample says who manages the most people, and refuses writes", async () => {
  vi.stubEnv("DATABASE_URL", "postgres://127.0.0.1:9/skillgate");
  const database = await start(undefined);
  const turn = await database.chat.say(
    "Who manages the most people?",
    call("load_skill", { name: "sql-analysis" }),
    call("search_objects", { object_type: "table", detail_level: "full" }),
    call("execute_sql", {
      sql: `SELECT first_name || ' ' || last_name AS name, COUNT(*) AS people
        FROM dept_manager m JOIN employee USING (emp_no) JOIN dept_emp d ON d.dept_no = m.dept_no
        WHERE m.to_date = '9999-01-01' AND d.to_date = '9999-01-01' AND d.emp_no <> m.emp_no
        GROUP BY m.emp_no ORDER BY people DESC LIMIT 1`,
    }),
    ({ messages }) => JSON.parse(messages.at(-1).text).data.rows[0].name,
  );
  expect(turn.answer).toBe("Dietrich Journel");
  expect(turn.toolCalls[1].result).toContain("dept_manager");
  expect(turn.toolCalls[2].result).toContain("sample_employees");
  expect(turn.modelCalls[1].tools).not.toContain("run_command");

  await expectSqliteUnwritable(database);
  expect(await database.rows("SELECT COUNT(*) AS n FROM employee")).toEqual([{ n: 1000 }]);
});

test("a SQLite file is read, and stays the same byte for byte", async () => {
  const file = join(tempFolder(), "员工 2.db");
  new Database(file).exec("CREATE TABLE employee (name TEXT); INSERT INTO employee VALUES ('张三')").close();
  const before = readFileSync(file);
  const database = await start(`sqlite:///${file}`);
  await database.load();
  await expectSqliteUnwritable(database);
  await database.sql("PRAGMA journal_mode = WAL");
  expect(await database.rows("SELECT name FROM employee")).toEqual([{ name: "张三" }]);
  expect(readFileSync(file).equals(before)).toBe(true);
});

test.each([
  ["sqlite://shop.db", /names no file/],
  ["sqlserver://me:s3cret@127.0.0.1:9/shop", /must start with one of/],
  ["postgres://me:s3cret@127.0.0.1:9/shop", /ECONNREFUSED/],
])("%s fails the load, with the cause and no password", async (dsn, cause) => {
  const { ok, result } = await (await start(dsn)).load();
  expect(ok).toBe(false);
  expect(result).toMatch(cause);
  expect(result).not.toContain("s3cret");
});

test.skipIf(lacks(initdb))(
  "PostgreSQL is read, and refuses even its owner's writes",
  { tags: "database" },
  async () => {
    const { url: dsn, psql, close } = await startPostgres();
    onTestFinished(close);
    psql(`CREATE TABLE employee (id serial, name text); INSERT INTO employee (name) VALUES ('Ada');
    CREATE FUNCTION purge() RETURNS void LANGUAGE sql AS 'DELETE FROM employee'`);
    const { load, use, sql, rows, expectRefused } = await start(dsn);
    await load();
    expect((await use("search_objects", { object_type: "table", detail_level: "full" })).result).toContain("employee");

    await sql("SELECT set_config('default_transaction_read_only', 'off', false)");
    await expectRefused([
      ...commonWrites,
      "WITH gone AS (DELETE FROM employee RETURNING *) SELECT * FROM gone",
      "EXPLAIN ANALYZE DELETE FROM employee",
      "SELECT purge()",
      "SELECT 1; SELECT purge()",
      "SELECT nextval('employee_id_seq')",
    ]);
    // DBHub misreads the escaped quote, and takes this for one SELECT.
    expect((await sql("SELECT E'\\''; COMMIT; DELETE FROM employee; --'")).ok).toBe(false);
    // Some versions allow this in a read-only transaction.
    await sql("SELECT lo_create(0)");
    expect(psql("SELECT count(*) FROM pg_largeobject_metadata")).toBe("0");
    expect(await rows("SELECT name FROM employee")).toEqual([{ name: "Ada" }]);
  },
);
