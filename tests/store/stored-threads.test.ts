import { execFileSync } from "node:child_process";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@langchain/langgraph-sdk";
import { describe, expect, onTestFinished, test } from "vitest";
import { cli } from "../support/cli.js";
import { startEndpoint } from "../support/endpoint.js";
import { repository, tempFolder } from "../support/files.js";
import { initdb, startPostgres } from "../support/postgres.js";
import { lacks } from "../support/programs.js";
import { startReplica } from "../support/replica.js";

// Two threads as skillgate 0.1.0 stored them: one is paused inside a composite tool, and one has been summarised.
// Never write these files anew: a new format gets a new folder beside them.
const fixture = join(repository, "tests", "fixtures", "threads-format-1");

async function inSqlite(env) {
  const home = tempFolder();
  copyFileSync(join(fixture, "threads.db"), join(home, "threads.db"));
  const run = (...args) => cli(["run", ...args], { env: { ...env, SKILLGATE_HOME: home } });
  return { approve: () => run("--thread", "paused", "--yes"), goOn: (text) => run(text, "--thread", "summarised") };
}

async function inPostgres(env) {
  const database = await startPostgres();
  onTestFinished(() => database.close());
  execFileSync(join(initdb, "..", "psql"), [
    "-Xq",
    "-v",
    "ON_ERROR_STOP=1",
    "-f",
    join(fixture, "postgres.sql"),
    database.url,
  ]);
  const own = { SKILLGATE_HOME: tempFolder(), DATABASE_URL: database.url, SKILLGATE_API_KEYS: "ann:ann-key" };
  const replica = await startReplica({ ...env, ...own });
  onTestFinished(() => replica.close());
  const { runs } = new Client({ apiUrl: replica.url, apiKey: "ann-key" });
  const run = (thread, payload) => runs.wait(`00000000-0000-4000-8000-00000000000${thread}`, "agent", payload);
  return {
    approve: () => run(1, { command: { resume: { decisions: [{ type: "approve" }] } } }),
    goOn: (content) => run(2, { input: { messages: [{ type: "human", content }] } }),
  };
}

describe.each([
  ["SQLite", inSqlite],
  ["PostgreSQL", inPostgres],
])("threads stored in %s", (store, open) => {
  test.skipIf(store === "PostgreSQL" && lacks(initdb))(
    "go on from a pause and from a summary",
    { tags: store === "PostgreSQL" ? ["database"] : [] },
    async () => {
      const endpoint = await startEndpoint(["好。", "好。"]);
      onTestFinished(() => endpoint.close());
      const { approve, goOn } = await open({ ...endpoint.env, SKILLGATE_SKILLS: join(fixture, "skills") });

      await approve();
      expect(JSON.parse(endpoint.requests[0].messages.at(-1).content)).toEqual(["found at pause", "paid"]);

      await goOn("继续");
      const sent = endpoint.requests[1].messages.map(({ content }) => content).join("\n");
      expect(sent).toMatch(/THE SUMMARY.*Rules of the shop\..*第4轮.*继续$/s);
      expect(sent).not.toContain("第0轮");
    },
  );
});
