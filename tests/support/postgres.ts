import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { freePort } from "./ports.js";

const postgresBin = spawnSync("pg_config", ["--bindir"], { encoding: "utf8" }).stdout?.trim() ?? "";

/** For `lacks`. */
export const initdb = join(postgresBin, "initdb");

/** A real PostgreSQL on loopback, with its data in a temporary folder. */
export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), "skillgate-postgres-"));
  // PostgreSQL refuses to run as root.
  const nobody = (flag) => Number(execFileSync("id", [flag, "nobody"]));
  const user = process.getuid?.() === 0 ? { uid: nobody("-u"), gid: nobody("-g") } : {};
  if (user.uid) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, stdio: "ignore" };
  execFileSync(initdb, ["-D", folder, "-U", "owner", "-A", "trust", "-E", "UTF8", "--no-sync"], options);
  const port = await freePort();
  const url = `postgres://owner@127.0.0.1:${port}/postgres`;
  let server;

  async function start() {
    server = spawn(
      join(postgresBin, "postgres"),
      ["-D", folder, "-h", "127.0.0.1", "-p", `${port}`, "-k", ""],
      options,
    );
    for (let tries = 0; spawnSync(join(postgresBin, "pg_isready"), ["-d", url]).status !== 0; tries++) {
      if (tries > 300) throw new Error("PostgreSQL did not start.");
      await setTimeout(100);
    }
  }
  const stop = async () => void (server.kill("SIGINT") && (await once(server, "exit")));

  await start();
  return {
    url,
    psql: (text) => execFileSync(join(postgresBin, "psql"), ["-XAtc", text, url], { stdio: "pipe" }).toString().trim(),
    start,
    stop,
    close: () => stop().then(() => rmSync(folder, { recursive: true })),
  };
}
