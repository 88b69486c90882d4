import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { MemorySaver } from "@langchain/langgraph";
import { createSkillAgent } from "skillgate";
import { call, scenario, scriptedModel } from "skillgate/testing";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { credentialsKey } from "../../src/config/caller.js";
import { sandboxStatus } from "../../src/workspace/sandbox/sandbox.js";
import { adapters, load } from "../support/adapters.js";
import { cli, startCli } from "../support/cli.js";
import { demoSkill, lookTool, payTool } from "../support/demo-skill.js";
import { startEndpoint } from "../support/endpoint.js";
import { repository, skillFile, tempFolder } from "../support/files.js";
import { lacks } from "../support/programs.js";

const noSandbox = process.platform !== "linux" || lacks("A sandbox", (await sandboxStatus()).ok);
const testingUrl = pathToFileURL(join(repository, "dist", "testing", "index.js")).href;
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

  test("has each call of a composite tool once, through a pause", async () => {
    const home = tempFolder();
    const both = `{ name: "both", readOnly: true, async run(_, { call }) { await call("look", {}); return call("pay", { to: "Ann" }); } }`;
    const chat = await start({ home, skills: demoSkill([lookTool, payTool, both]).skills });
    await chat.say("/demo go", call("both"));
    await chat.decide([{ type: "approve" }], "Paid.");
    await chat.close();
    const calls = ofType(logged(home), "tool_finished").map(({ tool, outcome }) => `${tool} ${outcome}`);
    expect(calls).toEqual(["look ok", "pay ok", "both ok"]);
  });

  test("has a call as rejected, in its own turn, when a new message takes the place of a decision", async () => {
    const home = tempFolder();
    const chat = await start({ home, skills: demoSkill([payTool]).skills });
    await chat.say("/demo go", call("pay", { to: "Ann" }));
    await chat.say("never mind", "Fine.");
    await chat.close();
    const events = logged(home);
    expect(ofType(events, "tool_finished")).toMatchObject([
      { tool: "pay", skill: "demo", outcome: "rejected", trace: events[0].trace },
    ]);
  });

  test("has one load of a skill that parallel calls both bring", async () => {
    const home = tempFolder();
    const needy = (name) => [`${name}/SKILL.md`, skillFile(name, undefined, "dependencies: [demo]")];
    const { skills } = demoSkill([lookTool], { files: Object.fromEntries(["a", "b"].map(needy)) });
    const chat = await start({ home, skills });
    await chat.say("go", { calls: ["a", "b", "a"].map((name) => ({ name: "load_skill", args: { name } })) }, "Done.");
    await chat.close();
    const loads = ofType(logged(home), "skill_loaded").map(({ skill }) => skill);
    expect(loads.sort()).toEqual(["a", "b", "demo"]);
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
    call("echo", { password: "open sesame", pin: 73917391, 数据库密码: "sesame", api_keys: ["sesame"], [key]: 1 }),
    call("echo", { max_tokens: 12345 }),
    call(key + "x".repeat(9000)),
    "Ok.",
  );
  await chat.close();
  expect(logText(home)).not.toMatch(/canar|Ab3dEf6h|hunter2|sesame|73917391/);
  expect(logText(home)).toContain('"args":{"max_tokens":12345}');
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

test.skipIf(process.platform === "win32").each([
  ["model_finished", { fault: "silence" }, { ok: false, isCancelled: true, retries: 0 }],
  ["tool_finished", { calls: [{ name: "slow" }] }, { outcome: "cancelled" }],
])("Ctrl-C leaves one %s, which is no failure", async (type, reply, expected) => {
  const demo = demoSkill(`{ name: "slow", readOnly: true, run: () => new Promise(() => note("slow")) }`);
  const endpoint = await startEndpoint([reply]);
  onTestFinished(() => endpoint.close());
  const env = { ...endpoint.env, SKILLGATE_HOME: tempFolder(), SKILLGATE_SKILLS: demo.folder };
  const { child, finished } = startCli(["run", "/demo go"], { env });
  child.stdin.end();
  await vi.waitFor(() => expect(reply.calls ? demo.runs() : endpoint.requests).toHaveLength(1), 20_000);
  child.kill("SIGINT");
  await finished;
  expect(ofType(logged(env.SKILLGATE_HOME), type)).toMatchObject([expected]);
  expect((await cli(["stats", "--json"], { env })).json.failedTraces).toEqual([]);
});

test("a program that exits at once loses no event, and a listener that rejects costs one warning", () => {
  const home = tempFolder();
  const options = JSON.stringify({ home, skills: demoSkill([lookTool]).skills });
  const program = `import { scenario } from "${testingUrl}";
    const onEvent = async ({ type }) => { if (type === "turn_finished") process.exit(0); throw new Error("mine"); };
    const chat = await scenario({ ...${options}, onEvent });
    await chat.say("/demo go", { calls: Array(15).fill({ name: "look" }) }, "Seen.");`;
  const path = join(tempFolder({ "main.mjs": program }), "main.mjs");
  const { status, stderr } = spawnSync(process.execPath, [path], { encoding: "utf8" });
  expect([status, stderr.match(/Warning: .*/g)]).toEqual([0, ["Warning: skillgate's onEvent failed: mine"]]);
  expect(logged(home)).toHaveLength(20);
});

test("events start on a line of their own after a torn one", async () => {
  const home = tempFolder({ "logs/events.jsonl": '{"v":1,"args":{"a' });
  const chat = await scenario({ home, skills: [tempFolder()] });
  await chat.say("hello", "Hi.");
  await chat.close();
  expect(JSON.parse(logText(home).split("\n")[1])).toMatchObject({ type: "turn_started" });
});

test("an API user's own credential is redacted, wherever it stands", async () => {
  const home = tempFolder();
  const agent = await createSkillAgent({ home, model: scriptedModel(["It is tigerlily."]), skills: [tempFolder()] });
  const configurable = { langgraph_auth_user: { identity: "ann" }, [credentialsKey]: () => ({ crm: "tigerlily" }) };
  await agent.invoke({ messages: [{ role: "user", content: "use tigerlily" }] }, { configurable });
  await agent.close();
  expect(ofType(logged(home), "turn_started")).toMatchObject([{ request: "use [redacted]" }]);
  expect(logText(home)).not.toContain("tigerlily");
});

test("a skill that is dropped to fit the window is logged as unloaded", async () => {
  const home = tempFolder();
  const folder = tempFolder({ "big/SKILL.md": skillFile("big") + "Many more words here. ".repeat(1500) });
  vi.stubEnv("SKILLGATE_CONTEXT_TOKENS", "4000");
  const chat = await scenario({ home, skills: [folder] });
  await chat.say("/big go", "Without it.");
  await chat.close();
  expect(ofType(logged(home), "skill_unloaded")).toMatchObject([{ skill: "big" }]);
});

test("a call that another process may have run is cancelled, not invalid", async () => {
  const home = tempFolder();
  const { skills } = demoSkill([payTool]);
  const shared = { home, skills, checkpointer: new MemorySaver(), approval: { allow: ["pay"] } };
  const configurable = { thread_id: "t" };
  const first = await createSkillAgent({ ...shared, model: scriptedModel([call("pay", { to: "Ann" })]) });
  await first.invoke({ messages: [{ role: "user", content: "/demo" }] }, { configurable, interruptBefore: ["tools"] });
  const second = await createSkillAgent({ ...shared, model: scriptedModel(["Unsure."]) });
  await second.invoke(null, { configurable });
  await Promise.all([first.close(), second.close()]);
  expect(ofType(logged(home), "tool_finished")).toMatchObject([{ tool: "pay", outcome: "cancelled" }]);
});
