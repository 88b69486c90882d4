import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { createSkillAgent } from "skillgate";
import { call, scenario, scriptedModel } from "skillgate/testing";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { sandboxStatus } from "../src/sandbox/sandbox.js";
import { adapters, load } from "./support/adapters.js";
import { cli } from "./support/cli.js";
import { demoSkill, lookTool, payTool } from "./support/demo-skill.js";
import { startEndpoint } from "./support/endpoint.js";
import { skillFile, tempFolder } from "./support/files.js";
import { lacks } from "./support/programs.js";

const noSandbox = process.platform !== "linux" || lacks("A sandbox", (await sandboxStatus()).ok);
const echoTool = `{ name: "echo", readOnly: true, parameters: { type: "object" }, run: (args) => args }`;
const flakyTool = `{ name: "flaky", readOnly: true, retries: 1, run() { if (note("flaky") < 2) throw new Error("busy"); return "fine"; } }`;
const logText = (home) =>
  readdirSync(join(home, "logs"))
    .map((name) => readFileSync(join(home, "logs", name), "utf8"))
    .join("");
const logged = (home) =>
  logText(home)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const ofType = (events, type) => events.filter((event) => event.type === type);
afterEach(() => vi.unstubAllEnvs());

describe.each(adapters)("the log of $name", ({ start }) => {
  test("has one event for each load, model call, tool call and unload, and one trace for each turn", async () => {
    const home = tempFolder();
    const { skills } = demoSkill([lookTool, payTool, flakyTool], { extra: "version: 1.2.0" });
    const chat = await start({ home, skills });
    await chat.say("看一下", call("look"), load("demo"), call("flaky"), call("pay", { to: "Ann" }));
    await chat.decide([{ type: "reject" }], "Not paid.");
    await chat.say("bye", call("unload_skill", { name: "demo" }), "Bye.");
    await chat.close();

    const events = logged(home);
    expect([...new Set(events.map(({ trace }) => trace))]).toHaveLength(2);
    expect(ofType(events, "turn_started").map(({ request }) => request)).toEqual(["看一下", "bye"]);
    const version = expect.stringMatching(/^1\.2\.0\+[\da-f]{8}$/);
    expect(ofType(events, "skill_loaded")).toMatchObject([{ v: 1, skill: "demo", version, by: "model" }]);
    expect(ofType(events, "skill_unloaded")).toMatchObject([{ skill: "demo", version }]);
    expect(ofType(events, "tool_finished")).toMatchObject([
      { tool: "look", outcome: "invalid" },
      { tool: "load_skill", outcome: "ok" },
      { tool: "flaky", skill: "demo", version, outcome: "ok", retries: 1, result: "fine" },
      { tool: "pay", outcome: "rejected", args: { to: "Ann" }, trace: events[0].trace },
      { tool: "unload_skill", trace: events.at(-1).trace },
    ]);
    const bound = ofType(events, "model_finished").map(({ tools }) => tools.includes("look"));
    expect(bound).toEqual([false, false, true, true, true, true, false]);
    expect(ofType(events, "turn_finished").map(({ hasSkill }) => hasSkill)).toEqual([true, false]);
  });
});

test("clients get the same events on the custom stream", async () => {
  const home = tempFolder();
  const model = scriptedModel([call("look"), "Seen."]);
  const agent = await createSkillAgent({ home, model, skills: demoSkill([lookTool]).skills });
  const streamed = [];
  const input = { messages: [{ role: "user", content: "/demo look" }] };
  for await (const event of await agent.stream(input, { streamMode: "custom" })) streamed.push(event);
  await agent.close();
  expect(streamed.filter(({ type }) => type !== "tool_started")).toEqual(logged(home));
});

test("searches and failed loads are logged", async () => {
  const home = tempFolder();
  const many = Array.from({ length: 200 }, (_, at) => [`topic${at}/SKILL.md`, skillFile(`topic${at}`)]);
  const folder = tempFolder({ ...Object.fromEntries(many), "topic7/tools.ts": 'throw new Error("broken");' });
  const chat = await scenario({ home, skills: [folder] });
  await chat.say("topic7", call("search_skills", { query: "zzz" }), load("topic7"), "No.");
  await chat.close();
  const events = logged(home);
  expect(ofType(events, "search").map(({ by, found }) => [by, found[0]])).toEqual([
    ["shortlist", "topic7"],
    ["model", undefined],
  ]);
  expect(ofType(events, "skill_failed")).toMatchObject([{ skill: "topic7", error: expect.stringContaining("broken") }]);
});

test("secrets are redacted wherever they stand, and long texts are capped", async () => {
  const key = "canary-7f3a9c2e11";
  vi.stubEnv("DEMO_API_KEY", key);
  const home = tempFolder();
  const chat = await scenario({ home, skills: demoSkill([echoTool]).skills });
  const calls = [{ a: [{ b: key }] }, { text: `${"长".repeat(995)}${key}` }, { list: Array(9999).fill("word") }];
  await chat.say(`/demo ${key}`, ...calls.map((args) => call("echo", args)), `It is ${key}.`);
  await chat.say(
    "my key is sk-proj-Ab3dEf6hIj9kLm2nOp5qRs8t, 密码：hunter2-x9",
    call("echo", { password: "open sesame" }),
    "Ok.",
  );
  await chat.close();
  expect(logText(home)).not.toMatch(/canar|Ab3dEf6h|hunter2|sesame/);
  expect(
    Math.max(
      ...logText(home)
        .split("\n")
        .map(({ length }) => length),
    ),
  ).toBeLessThan(4500);
  if (process.platform !== "win32") expect(statSync(join(home, "logs", "events.jsonl")).mode & 0o077).toBe(0);
});

test("a model call's retries, tokens and failure are logged", async () => {
  const endpoint = await startEndpoint([{ status: 503, headers: { "retry-after": "0" } }, "Hi.", { status: 401 }]);
  onTestFinished(() => endpoint.close());
  const env = { ...endpoint.env, SKILLGATE_HOME: tempFolder() };
  const { json } = await cli(["run", "hello", "--json"], { env });
  await cli(["run", "again"], { env });
  expect(ofType(logged(env.SKILLGATE_HOME), "model_finished")).toMatchObject([
    { trace: json.trace, model: "stand-in", ok: true, retries: 1, inputTokens: 100, outputTokens: 20 },
    { ok: false, result: expect.stringContaining("refused the API key") },
  ]);
});

test.skipIf(noSandbox)("a command is logged with its skill and its peak memory", async () => {
  const home = tempFolder();
  const script = "x = bytearray(b'1') * 150_000_000\nimport time; time.sleep(0.6)";
  const folder = tempFolder({ "big/SKILL.md": skillFile("big"), "big/scripts/big.py": script });
  const chat = await scenario({ home, skills: [folder], approval: { allow: ["run_command"] } });
  await chat.say("/big", call("run_command", { command: "python3 skills/big/scripts/big.py" }), "Done.");
  await chat.close();
  const [event] = ofType(logged(home), "tool_finished");
  expect(event).toMatchObject({ skill: "big", outcome: "ok" });
  expect(event.peakMegabytes).toBeGreaterThan(140);
  expect(event.peakMegabytes).toBeLessThan(200);
});

test("writers that share a log rotate it without losing an event, and old files go", async () => {
  const talk = async (home, files) => {
    for (let turn = 0; turn < 20; turn++) {
      const chat = await scenario({ home, skills: [tempFolder()], log: { megabytes: 0.002, files } });
      await chat.say("hello", "Hi.");
      await chat.close();
    }
  };
  const home = tempFolder();
  await Promise.all([talk(home, 100), talk(home, 100), talk(home, 100)]);
  expect(readdirSync(join(home, "logs")).length).toBeGreaterThan(5);
  expect((await cli(["stats", "--json"], { env: { SKILLGATE_HOME: home } })).json).toMatchObject({
    turns: 60,
    events: 180,
  });
  await talk(home, 3);
  expect(readdirSync(join(home, "logs")).length).toBeLessThanOrEqual(3);
});

test("a log that cannot be written costs one warning, and one that is off writes nothing", async () => {
  const endpoint = await startEndpoint(() => "Hi.");
  onTestFinished(() => endpoint.close());
  const blocked = await cli(["run", "hello"], {
    env: { ...endpoint.env, SKILLGATE_HOME: tempFolder({ logs: "a file" }) },
  });
  expect(blocked).toMatchObject({ status: 0, stdout: "Hi.\n" });
  expect(blocked.stderr.match(/losing events/g)).toHaveLength(1);

  const home = tempFolder({ "skillgate.yaml": "log: { enabled: false }" });
  await cli(["run", "hello"], { env: { ...endpoint.env, SKILLGATE_HOME: home } });
  expect(existsSync(join(home, "logs"))).toBe(false);
});
