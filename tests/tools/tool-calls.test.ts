import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { call, scriptedModel } from "skillgate/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { adapters } from "../support/adapters.js";
import { demoSkill, lookTool, payTool } from "../support/demo-skill.js";
import { startEndpoint } from "../support/endpoint.js";
import { repository, tempFolder } from "../support/files.js";
import { runCommand } from "../support/run-command.js";

const approval = { allow: ["*"] };
const all = (...names) => ({ calls: names.map((name) => ({ name })) });

describe.each(adapters)("$name", ({ start, create }) => {
  test("the error names each bad field, for JSON Schema and for zod", async () => {
    const zod = pathToFileURL(join(repository, "node_modules", "zod", "index.js")).href;
    const { skills } = demoSkill([
      `{ name: "plain", run: () => "ran", parameters: { type: "object", required: ["city"], additionalProperties: false, properties: {
        city: { type: "string", pattern: "^[\\\\w-.]+$" }, days: { type: "integer", nullable: true }, size: { type: "integer" } } } }`,
      `await import("${zod}").then(({ z }) => ({ name: "zod", run: (args) => args,
        parameters: z.object({ n: z.number().refine((n) => n % 2 === 0), unit: z.string().default("C") }) }))`,
    ]);
    const calls = [
      { name: "plain", args: { size: "x", extra: 1 } },
      { name: "plain", args: { city: "a", days: null } },
      { name: "zod", args: { n: 1 } },
      { name: "zod", args: { n: 2 } },
    ];
    const { toolCalls } = await (await start({ skills, approval })).say("/demo", { calls }, "ok");
    expect(toolCalls.map(({ result }) => result)).toEqual([
      expect.stringMatching(/"city" is required.*"size": .*"extra" is not a parameter/),
      "ran",
      expect.stringContaining('Wrong arguments. "n"'),
      '{"n":2,"unit":"C"}',
    ]);
    expect(toolCalls[0].result).not.toContain('"size" is not');
  });

  test("a tool that throws, spins or exits fails that call only", async () => {
    const { skills } = demoSkill([
      `{ name: "throws", run() { throw new Error("boom"); } }`,
      `{ name: "spins", timeoutSeconds: 1, run() { for (;;); } }`,
      `{ name: "exits", run: () => process.exit(7) }`,
      lookTool,
    ]);
    const turn = await (await start({ skills, approval })).say(
      "/demo",
      all("throws", "spins", "exits", "look"),
      call("look"),
      "ok",
    );
    expect(turn.toolCalls.map(({ result }) => result)).toEqual([
      "Error: boom",
      expect.stringMatching(/Timed out after 1 s.*unknown/),
      expect.stringContaining("status 7"),
      '{"seen":1}',
      '{"seen":1}',
    ]);
  });

  test.each([
    ["readOnly: true", 3, true],
    ["idempotent: true", 3, true],
    ["readOnly: false", 1, false],
  ])("with %s, a tool with two retries runs %i time(s)", async (flag, times, ok) => {
    const { skills, runs } = demoSkill([
      `{ name: "flaky", ${flag}, retries: 2, run() { if (note("run") < 3) throw new Error("busy"); return 1; } }`,
    ]);
    const turn = await (await start({ skills, approval })).say("/demo", call("flaky"), "ok");
    expect([runs().length, turn.toolCalls[0].ok]).toEqual([times, ok]);
  });

  test("a fallback passes approval, and a failure says all that was tried", async () => {
    const { skills, runs } = demoSkill([
      `{ name: "first", readOnly: true, fallback: "pay", run() { note("first"); throw new Error("down"); } }`,
      payTool,
    ]);
    const chat = await start({ skills });
    await chat.say("/demo", call("first", { to: "a" }));
    const answered = await chat.decide([{ type: "approve" }], call("first"), "ok");
    expect(JSON.parse(answered.toolCalls[0].result)).toEqual({
      tried: ["first failed: down"],
      answeredBy: "pay",
      result: "paid a",
    });
    expect(answered.toolCalls[1].result).toMatch(/first failed: down\nThe fallback pay failed: .*"to" is required/);
    expect(runs()).toEqual(["first", "pay a", "first"]);
  });

  test("the last good result is marked with its age, and stays with its user", async () => {
    const { skills } = demoSkill([
      `{ name: "rate", readOnly: true, run() { if (note("run") > 1) throw new Error("down"); return { usd: 7 }; } }`,
    ]);
    const model = scriptedModel();
    const agent = await create({ skills, model, home: tempFolder(), toolSettings: { rate: { lastGoodSeconds: 600 } } });
    const rate = async (thread_id, user_id) => {
      model.add(call("rate"), "ok");
      return (await agent.invoke({ messages: "/demo" }, { configurable: { thread_id, user_id } })).messages.at(-2).text;
    };
    await rate("1", "ann");
    expect(JSON.parse(await rate("2", "ann"))).toMatchObject({
      stale: true,
      ageSeconds: expect.any(Number),
      result: { usd: 7 },
    });
    expect(await rate("3", "bob")).toMatch(/^Error: rate failed: down/);
    expect(await rate("ann")).toMatch(/^Error/);
  });

  test("a result that cannot be saved still reaches the model", async () => {
    const { skills } = demoSkill([`{ name: "rate", readOnly: true, lastGoodSeconds: 60, run: () => 7 }`]);
    const chat = await start({ skills, home: tempFolder({ results: "a file in the folder's place" }) });
    expect((await chat.say("/demo", call("rate"), "ok")).toolCalls).toEqual([{ name: "rate", ok: true, result: "7" }]);
  });

  test("a tool runs only after its step has succeeded, also inside a composite tool", async () => {
    const { skills, runs } = demoSkill([
      lookTool,
      `{ name: "buy", after: "look", run: () => note("buy") }`,
      `{ name: "both", async run(_, { call }) { await call("look"); return call("buy"); } }`,
    ]);
    const chat = await start({ skills, approval });
    const early = await chat.say("/demo", all("look", "buy"), call("buy"), "ok");
    expect(early.toolCalls).toMatchObject([
      { ok: true },
      { ok: false, result: expect.stringContaining("after look") },
      { ok: true },
    ]);
    chat.newThread();
    const composite = await chat.say("/demo", call("buy"), call("both"), call("buy"), "ok");
    expect(composite.toolCalls.map(({ ok }) => ok)).toEqual([false, true, true]);
    expect(runs()).toEqual(["look", "buy", "look", "buy", "buy"]);
  });

  test("a composite's retry repeats a failed look-up, but nothing follows a write of unknown outcome", async () => {
    const { skills, runs } = demoSkill([
      `{ name: "flaky", readOnly: true, run() { if (note("flaky") < 2) throw new Error("busy"); return 1; } }`,
      `{ name: "wrap", readOnly: true, retries: 1, run: (_, { call }) => call("flaky") }`,
      `{ name: "slow", timeoutSeconds: 2, run() { note("slow"); for (;;); } }`,
      `{ name: "book", readOnly: true, retries: 1, fallback: "pay", run: (_, { call }) => call("slow") }`,
      payTool,
    ]);
    const turn = await (await start({ skills, approval })).say("/demo", call("wrap"), call("book", { to: "a" }), "ok");
    expect(turn.toolCalls).toMatchObject([{ ok: true }, { ok: false, result: expect.stringContaining("unknown") }]);
    expect(runs()).toEqual(["flaky", "flaky", "slow"]);
  });

  test("a stale result is no success for a tool that must come after it", async () => {
    const { skills } = demoSkill([
      `{ name: "check", readOnly: true, lastGoodSeconds: 60, run() { if (note("check") > 1) throw new Error("down"); return 1; } }`,
      `{ name: "ship", readOnly: true, after: "check", run: () => 1 }`,
    ]);
    const model = scriptedModel([call("check"), "ok", call("check"), call("ship"), "ok"]);
    const agent = await create({ skills, model, home: tempFolder() });
    await agent.invoke({ messages: "/demo" }, { configurable: { thread_id: "1", user_id: "ann" } });
    const { messages } = await agent.invoke(
      { messages: "/demo" },
      { configurable: { thread_id: "2", user_id: "ann" } },
    );
    expect(messages.at(-2).text).toContain("only after check");
  });

  test("inner calls pass the gate and the operator's rules, and cannot recurse for ever", async () => {
    const { skills, runs } = demoSkill([
      payTool,
      `{ name: "via", run: ({ tool }, { call }) => call(tool, { to: "a", tool }) }`,
    ]);
    const calls = ["nowhere", "pay", "via"].map((tool) => ({ name: "via", args: { tool } }));
    const turn = await (await start({ skills, approval: { ...approval, deny: ["pay"] } })).say(
      "/demo",
      { calls },
      "ok",
    );
    expect(turn.toolCalls.map(({ result }) => result)).toEqual(
      ["not available", "does not allow", "8 deep"].map((part) => expect.stringContaining(part)),
    );
    expect(runs()).toEqual([]);
  });
});

test("the file tools follow no path or link out of the workspace", async () => {
  const outside = tempFolder({ "secret.txt": "SECRET" });
  const { skills } = demoSkill([], { files: { "demo/scripts/a.py": "" } });
  const paths = ["../x", "/var/skillgate-test/x", "folder/secret.txt", "file", "dangling", "skills/demo/mcp.json"];
  const calls = ["read_file", "write_file"].flatMap((name) =>
    paths.map((path) => ({ name, args: { path, content: "x" } })),
  );
  // On Linux this path is in the thread's own /tmp, so a write there may succeed, but never reaches the real file.
  const inTemporary = ["read_file", "write_file"].map((name) => ({
    name,
    args: { path: join(outside, "secret.txt"), content: "x" },
  }));
  const good = [
    call("write_file", { path: "out/报告.md", content: "好" }),
    call("read_file", { path: "out\\报告.md" }),
  ];
  const agent = await adapters[0].create({
    skills,
    approval,
    model: scriptedModel([{ calls: inTemporary }, { calls }, ...good, "ok"]),
  });
  const workspace = agent.workspace("../t").create();
  symlinkSync(outside, join(workspace, "folder"), "junction");
  symlinkSync(join(outside, "secret.txt"), join(workspace, "file"));
  symlinkSync(join(outside, "new.txt"), join(workspace, "dangling"));
  const { messages } = await agent.invoke({ messages: "/demo" }, { configurable: { thread_id: "../t" } });
  const [temporaryRead, _temporaryWrite, ...results] = messages.filter(({ type }) => type === "tool");
  expect(temporaryRead.status).toBe("error");
  expect(results.map(({ status }) => status)).toEqual([...calls.map(() => "error"), "success", "success"]);
  expect(results.at(-1).text).toBe("好");
  expect([readFileSync(join(outside, "secret.txt"), "utf8"), existsSync(join(outside, "new.txt"))]).toEqual([
    "SECRET",
    false,
  ]);
});

test("--file and @path copy files in, and files that a turn makes are listed", async () => {
  const { folder } = demoSkill([], { files: { "demo/scripts/a.py": "" } });
  const cwd = tempFolder({ "销售 表.csv": "a,b", "other/销售 表.csv": "c,d" });
  const write = call("write_file", { path: "report.md", content: "done" });
  const endpoint = await startEndpoint([call("read_file", { path: "销售 表.csv" }), write, "ok", "ok"]);
  onTestFinished(() => endpoint.close());
  const options = { cwd, env: { ...endpoint.env, SKILLGATE_SKILLS: folder } };
  const { json } = await runCommand(["run", "/demo", "--file", "销售 表.csv", "--yes", "--json"], options);
  expect(endpoint.requests[1].messages.at(-1).content).toBe("a,b");
  expect(json.files.map((file) => readFileSync(file, "utf8"))).toEqual(["done"]);
  await runCommand(["chat", "--thread", json.thread], { ...options, input: 'see @"other/销售 表.csv" and @nobody\n' });
  expect(endpoint.requests[3].messages.at(-1).content).toMatch(/@nobody.*other\/销售 表\.csv/s);
});
