// Runs DBHub in this process, with a read-only connection. Its own options cannot: `--demo` ignores the file that holds
// `readonly`, and that setting never reaches the connection. The file names under dist/ belong to the pinned version.
import { existsSync } from "node:fs";
import { createRequire, register } from "node:module";
import { delimiter } from "node:path";
import { pathToFileURL } from "node:url";
import { locks } from "./read-only.mjs";

/** @type {(problem: string) => never} */
function refuse(problem) {
  console.error(problem);
  process.exit(1);
}

/** @type {(dsn: string) => string} */
function checkedSqliteDsn(dsn) {
  const path = dsn.replaceAll("\\", "/").replace(/^sqlite:\/\/\/*(?=[a-z]:\/)|^sqlite:\/\/\/*(?=\/)/i, "");
  if (!/^([a-z]:)?\//i.test(path) || !existsSync(path)) {
    refuse(`SQL_ANALYSIS_DSN names no file (${dsn}). Give the whole path, as in sqlite:///C:/data/shop.db.`);
  }
  return `sqlite:///${path.replace(/^\//, "")}`;
}

const dsn = process.env.SQL_ANALYSIS_DSN?.trim();
const scheme = dsn ? /^(\w+):\/\//.exec(dsn)?.[1] : "sqlite";
const lock = locks.get(scheme);
if (!lock) refuse(`SQL_ANALYSIS_DSN must start with one of: ${[...locks.keys()].join("://, ")}://.`);
process.env.DBHUB_SOURCE = dsn ? "user_database" : "sample_employees";
if (!dsn) process.env.DBHUB_DSN = "sqlite:///:memory:";
else process.env.DBHUB_DSN = scheme === "sqlite" ? checkedSqliteDsn(dsn) : dsn;

register("./sqlite-driver.mjs", import.meta.url);
// npx says where it installed the package only by adding that place to PATH.
const paths = process.env.PATH.split(delimiter);
const entry = pathToFileURL(createRequire(import.meta.url).resolve("@bytebase/dbhub", { paths }));
const { ConnectorManager } = await import(new URL("chunk-7D6RKVK2.js", entry));
const { getSqliteInMemorySetupSql } = await import(new URL("demo-loader-PSMTLZ2T.js", entry));

const { connectSource } = ConnectorManager.prototype;
ConnectorManager.prototype.connectSource = async function (source) {
  const sample = dsn ? {} : { init_script: getSqliteInMemorySetupSql() };
  await connectSource.call(this, { ...source, ...sample, readonly: true });
  lock(this.connectors.get(source.id));
};

await import(entry);
