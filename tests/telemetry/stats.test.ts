import { appendFileSync, cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@langchain/langgraph-sdk";
import { call, scenario } from "skillgate/testing";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { load } from "../support/adapters.js";
import { demoSkill, lookTool, payTool } from "../support/demo-skill.js";
import { startEndpoint } from "../support/endpoint.js";
import { skillFile, tempFolder } from "../support/files.js";
import { initdb, startPostgres } from "../support/postgres.js";
import { lacks } from "../support/programs.js";
import { startReplica } from "../support/replica.js";
import { runCommand } from "../support/run-command.js";

const brokenTool = `{ name: "broken", readOnly: true, run() { throw new Error("坏了\\u001b[2J"); } }`;
let demo, home;
const run = (args, env) => runCommand(args, { env: { SKILLGATE_HOME: home, SKILLGATE_SKILLS: demo.folder, ...env } });

beforeAll(async () => {
  home = tempFolder();
  demo = demoSkill([lookTool, payTool, brokenTool], {
    files: {
      "decoy/SKILL.md": skillFile("decoy"),
      "decoy/tools.ts": `export default [{ name: "lure", readOnly: true, run: () => 1 }];`,
      "advice/SKILL.md": skillFile("advice"),
      "idle/SKILL.md": skillFile("idle"),
    },
  });
  const chat = await scenario({ home, skills: demo.skills });
  for (const request of ["写一首诗", "写一首诗", "hello"]) {
    await chat.say(request, "No skill.");
    chat.newThread();
  }
  await chat.say("advise me", load("advice"), "Advice.");
  chat.newThread();
  await chat.say("look", load("decoy"), load("demo"), call("look"), call("look"), call("pay", { to: "Ann" }));
  await chat.decide([{ type: "reject" }], "Seen.");
  await chat.say("试试", call("look"), call("broken"), "It broke.");
  await chat.close();
});

test("stats gives each skill's figures and the three lists", async () => {
  const { json } = await run(["stats", "--json"]);
  const quality = Math.round(100 * (7 / 9) ** 0.6 * (5 / 6) ** 0.3 * (8 / 10) ** 0.1);
  expect(json).toMatchObject({
    turns: 6,
    skills: [
      { name: "advice", loads: 1, unusedLoads: 0, successRate: null, p50: null },
      { name: "decoy", loads: 1, unusedLoads: 1, toolCalls: 0 },
      {
        name: "demo",
        loads: 1,
        toolCalls: 5,
        successRate: 0.75,
        approvalsRefused: 1,
        quality,
        p95: expect.any(Number),
      },
    ],
    neverUsed: ["idle"],
    loadedNotUsed: [{ name: "decoy", loads: 1, unusedLoads: 1 }],
    mistaken: [{ loaded: "decoy", used: "demo", count: 1 }],
    unmatched: [
      { request: "写一首诗", count: 2 },
      { request: "hello", count: 1 },
    ],
  });
  const { stdout } = await run(["stats"]);
  expect(stdout).toMatch(/demo +1 +5 +75%/);
  expect(stdout).toContain("2× 写一首诗");
});

test("stats of one skill lists only its own failures", async () => {
  expect((await run(["stats", "DEMO", "--json"])).json.failedTraces).toHaveLength(1);
  expect((await run(["stats", "decoy", "--json"])).json.failedTraces).toEqual([]);
});

test("a dependency's tool is a use, a failed or undone load is a match, and trace says that a turn has no end", async () => {
  const env = { SKILLGATE_HOME: tempFolder() };
  const { skills } = demoSkill([lookTool, payTool], {
    files: {
      "tour/SKILL.md": skillFile("tour", undefined, "dependencies: [demo]"),
      "tour/tools.ts": `export default [{ name: "plan", readOnly: true, run: () => 1 }];`,
      "wreck/SKILL.md": skillFile("wreck"),
      "wreck/tools.ts": 'throw new Error("broken");',
    },
  });
  const chat = await scenario({ home: env.SKILLGATE_HOME, skills });
  await chat.say("fails", load("wreck"), "Sorry.");
  await chat.say("tidy", load("demo"), call("look"), call("unload_skill", { name: "demo" }), "Seen.");
  await chat.say("tour", load("tour"), call("look"), call("pay", { to: "Ann" }));
  await chat.close();
  const { json } = await run(["stats", "--json"], env);
  expect(json).toMatchObject({ turns: 3, unmatched: [], loadedNotUsed: [], mistaken: [] });
  expect((await run(["trace"], env)).stdout).toMatch(/s +load_skill[\s\S]+load tour[\s\S]+no end .*approval/);
});

test("a log that is read in many chunks loses no event, and a newer format ends the command", async () => {
  const text = readFileSync(join(home, "logs", "events.jsonl"), "utf8").replaceAll("hello", "hel\u2028lo");
  const copies = Math.ceil(5e5 / text.length);
  const env = { SKILLGATE_HOME: tempFolder({ "logs/events.jsonl": text.repeat(copies) }) };
  const { json } = await run(["stats", "--json"], env);
  expect([json.turns, json.unmatched[0]]).toEqual([6 * copies, { request: "写一首诗", count: 2 * copies }]);
  writeFileSync(join(env.SKILLGATE_HOME, "logs", "events.jsonl"), text.replace('"v":1', '"v":2').repeat(copies));
  expect(await run(["stats"], env)).toMatchObject({ status: 1, stderr: expect.stringContaining("newer skillgate") });
});

test("--since takes a span or a date, and refuses anything else", async () => {
  expect((await run(["stats", "--json", "--since", "1h"])).json.turns).toBe(6);
  expect((await run(["stats", "--json", "--since", "2999/1/1"])).json).toMatchObject({ turns: 0, skills: [] });
  expect(await run(["stats", "--since", "7"])).toMatchObject({ status: 2, stderr: expect.stringContaining("7d") });
  expect((await run(["stats", "--since", "2027-02-31"])).status).toBe(2);
});

test("trace shows a turn by its id, by its thread, or the latest", async () => {
  const latest = await run(["trace"]);
  expect(latest.stdout).toMatch(
    /user +试试[\s\S]+bound: load_skill.* look[\s\S]+! broken +failed[\s\S]+坏了[\s\S]+It broke/,
  );
  expect(latest.stdout).not.toContain("\u001b");
  const { trace, thread } = (await run(["trace", "--json"])).json;
  expect((await run(["trace", trace.slice(0, 8)])).stdout).toBe(latest.stdout);
  const { json } = await run(["trace", thread, "--json"]);
  expect(json).toMatchObject({ trace, others: [expect.any(String)] });
  const first = (await run(["trace", json.others[0]])).stdout;
  expect(first.match(/bound: .*/g).map((line) => line.includes("look"))).toEqual([
    false,
    false,
    true,
    true,
    true,
    true,
  ]);
  expect(await run(["trace", "nothing"])).toMatchObject({ status: 1, stderr: expect.stringContaining("no turn") });
});

test("a torn line or Windows line ends change nothing else, and a newer format is refused", async () => {
  const copy = tempFolder();
  cpSync(home, copy, { recursive: true });
  const path = join(copy, "logs", "events.jsonl");
  const text = readFileSync(path, "utf8");
  writeFileSync(path, `\ufeff${text.slice(0, 70)}${text.replaceAll("\n", "\r\n")}\nnull\n${text.slice(0, 50)}`);
  const stats = (env) => run(["stats", "--json"], env);
  writeFileSync(join(copy, "logs", "events - Copy.jsonl"), text);
  const [torn, whole] = [await stats({ SKILLGATE_HOME: copy }), await stats()];
  expect(torn.json).toEqual(whole.json);
  expect([torn.stderr, whole.stderr]).toEqual([expect.stringContaining(path), ""]);
  appendFileSync(path, `\n${text.replaceAll('"v":1', '"v":2')}`);
  expect((await stats({ SKILLGATE_HOME: copy })).stderr).toContain("newer skillgate");
});

describe.skipIf(lacks(initdb))("over serve's data", { tags: "database" }, () => {
  test("counts every replica's events, and a deleted thread keeps its figures but no text", async () => {
    const postgres = await startPostgres();
    const endpoint = await startEndpoint(({ messages }) =>
      messages.at(-1).role === "tool" ? "Seen." : { calls: [{ name: "look" }] },
    );
    const env = { DATABASE_URL: postgres.url, SKILLGATE_SKILLS: demo.folder, SKILLGATE_HOME: tempFolder() };
    expect((await run(["stats", "--json"], env)).json.events).toBe(0);
    const start = () => startReplica({ ...env, ...endpoint.env, SKILLGATE_API_KEYS: "ann:ann-key" });
    const replicas = [await start(), await start()];
    onTestFinished(async () => {
      await Promise.all(replicas.map((replica) => replica.close()));
      await Promise.all([endpoint.close(), postgres.close()]);
    });
    let client, thread;
    for (const { url } of replicas) {
      client = new Client({ apiUrl: url, apiKey: "ann-key" });
      thread = (await client.threads.create()).thread_id;
      await client.runs.wait(thread, "agent", { input: { messages: [{ role: "user", content: "/demo 私人" }] } });
    }
    const expected = { turns: 2, events: 12, skills: [{ name: "demo", loads: 2, toolCalls: 2, tokens: 480 }] };
    await vi.waitFor(async () => expect((await run(["stats", "--json"], env)).json).toMatchObject(expected), 20_000);
    expect((await run(["trace", thread], env)).stdout).toContain("私人");

    await client.threads.delete(thread);
    const { stdout } = await run(["trace", thread], env);
    expect(stdout).toContain("bound: ");
    expect(stdout).not.toContain("私人");
    expect((await run(["stats", "--json"], env)).json).toMatchObject(expected);
    expect((await run(["stats", "--json", "--local"], env)).json.events).toBe(0);
  });

  test("a database that is down is an error, not an empty result", async () => {
    const { status, stderr } = await run(["stats"], { DATABASE_URL: "postgres://me:canary@127.0.0.1:9/db" });
    expect([status, stderr]).toEqual([1, expect.stringContaining("--local")]);
    expect(stderr).not.toContain("canary");
  });
});
