import { call } from "skillgate/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { adapters } from "../support/adapters.js";
import { cli } from "../support/cli.js";
import { demoSkill, lookTool, payTool } from "../support/demo-skill.js";
import { startEndpoint } from "../support/endpoint.js";
import { skillFile, tempFolder } from "../support/files.js";
import { runCommand } from "../support/run-command.js";
import { everythingServer } from "../support/servers.js";

const pay = (to) => ({ name: "pay", args: { to } });
const approve = { type: "approve" };
const asking = () => [
  tempFolder({ "ask/SKILL.md": skillFile("ask"), "ask/mcp.json": { everything: everythingServer } }),
];

describe.each(adapters)("$name", ({ start }) => {
  test("approve, edit and reject in one interrupt leave each call one result and one run", async () => {
    const { skills, runs } = demoSkill([payTool, lookTool]);
    const chat = await start({ skills });
    const paused = await chat.say("/demo", { calls: [pay("a"), { name: "look" }, pay("b"), pay("c")] });
    expect(paused.waiting.actionRequests).toMatchObject([pay("a"), pay("b"), pay("c")]);
    expect(paused.waiting.reviewConfigs[0]).toMatchObject({
      actionName: "pay",
      allowedDecisions: ["approve", "edit", "reject"],
    });
    expect(runs()).toEqual(["look"]);

    await expect(chat.decide([approve])).rejects.toThrow();
    const decisions = [approve, { type: "edit", editedAction: pay("z") }, { type: "reject", message: "Not c." }];
    const done = await chat.decide(decisions, "ok");
    expect(runs().sort()).toEqual(["look", "pay a", "pay z"]);
    expect(done.modelCalls[0].messages.slice(-4).map(({ text }) => text)).toEqual([
      "paid a",
      '{"seen":1}',
      expect.stringMatching(/changed the arguments.*paid z/s),
      expect.stringMatching(/rejected.*Not c\./),
    ]);
  });

  test("a new message instead of a decision runs nothing", async () => {
    const { skills, runs } = demoSkill([payTool]);
    const chat = await start({ skills });
    await chat.say("/demo", { calls: [pay("a")] });
    const next = await chat.say("never mind", "ok");
    expect(next.modelCalls[0].messages.slice(-2).map(({ text }) => text)).toEqual([
      expect.stringContaining("did not approve"),
      "never mind",
    ]);
    expect(runs()).toEqual([]);
  });

  test.each([
    ["allowed-tools", "allowed-tools: pay", {}, "ran"],
    ["the operator's allow", "", { allow: ["demo:p*"] }, "ran"],
    ["the operator's ask", "allowed-tools: pay", { ask: ["pay"] }, "asked"],
    ["the operator's deny", "allowed-tools: pay", { allow: ["*"], deny: ["pay"] }, "refused"],
  ])("%s decides", async (_name, extra, approval, expected) => {
    const { skills, runs } = demoSkill([payTool], { extra });
    const turn = await (await start({ skills, approval })).say(
      "/demo",
      { calls: [pay("a")] },
      ...(expected === "asked" ? [] : ["ok"]),
    );
    expect(turn.waiting ? "asked" : runs().length ? "ran" : "refused").toBe(expected);
  });

  test("a rule for one program does not cover a chain of commands", async () => {
    const chat = await start({
      skills: demoSkill([], { extra: "allowed-tools: Bash(echo:*)" }).skills,
      skillSettings: { demo: { network: true } },
    });
    const commands = ["echo a; rm x", "echo $(rm x)", "echoes", "echo a > x"];
    const turn = await chat.say("/demo", {
      calls: commands.map((command) => ({ name: "run_command", args: { command } })),
    });
    expect(turn.waiting.actionRequests.map(({ args }) => args.command)).toEqual(commands);
  });

  test("a composite tool pauses at an inner call, and repeats no finished step", async () => {
    const order = `{ name: "order", readOnly: true, async run(_, { call }) {
      const { seen } = await call("look");
      const paid = await Promise.allSettled([call("pay", { to: "a" }), call("pay", { to: "b" })]);
      return [seen, ...paid.map((one) => one.value ?? one.reason.message), await call("pay", { to: "c" })]; } }`;
    const { skills, runs } = demoSkill([order, payTool, lookTool]);
    const chat = await start({ skills });
    expect((await chat.say("/demo", call("order"))).waiting.actionRequests).toMatchObject([pay("a"), pay("b")]);
    expect((await chat.decide([approve, { type: "reject" }])).waiting.actionRequests).toMatchObject([pay("c")]);
    const { toolCalls } = await chat.decide([approve], "ok");
    expect(JSON.parse(toolCalls[0].result)).toEqual([1, "paid a", expect.stringContaining("rejected"), "paid c"]);
    expect(runs()).toEqual(["look", "pay a", "pay c"]);
  });

  test("a finished step whose arguments differ on resume is not run again", async () => {
    const order = `{ name: "order", readOnly: true, async run(_, { call }) {
      await call("pay", { to: String(Math.random()) }); return call("ship"); } }`;
    const { skills, runs } = demoSkill([order, payTool, `{ name: "ship", run: () => 1 }`], {
      extra: "allowed-tools: pay",
    });
    const chat = await start({ skills });
    await chat.say("/demo", call("order"));
    expect((await chat.decide([approve], "ok")).toolCalls[0].result).toContain("with other arguments");
    expect(runs()).toHaveLength(1);
  });

  test("an inner call's edit is shown to the model, and changing arguments do not ask for ever", async () => {
    const via = `{ name: "via", readOnly: true, run: ({ to }, { call }) => call("pay", { to: to ?? String(Math.random()) }).then(() => "done") }`;
    const chat = await start({ skills: demoSkill([via, payTool]).skills });
    await chat.say("/demo", call("via", { to: "a" }));
    const edited = await chat.decide([{ type: "edit", editedAction: pay("z") }], call("via"));
    expect(edited.toolCalls[0].result).toMatch(/pay to \{"to":"z"\}.*done/s);
    expect((await chat.decide([approve], "ok")).toolCalls[0].result).toContain("other arguments");
  });

  test("a server's request for input reaches the user as an interrupt", async () => {
    const chat = await start({ skills: asking(), approval: { allow: ["*"] } });
    const name = "trigger-elicitation-request";
    const { waiting } = await chat.say("/ask", call(name));
    expect(waiting.actionRequests).toMatchObject([{ name, kind: "input" }]);
    expect(waiting.reviewConfigs[0].argsSchema.required).toContain("name");
    const done = await chat.decide([{ type: "edit", editedAction: { name, args: { name: "张三" } } }], "ok");
    expect(done.toolCalls).toMatchObject([{ ok: true, result: expect.stringContaining("张三") }]);
  });
});

describe("in the terminal", () => {
  async function terminal(skills, replies, command = cli) {
    const endpoint = await startEndpoint(replies);
    onTestFinished(() => endpoint.close());
    const env = { ...endpoint.env, SKILLGATE_SKILLS: skills[0], SKILLGATE_HOME: tempFolder() };
    return { endpoint, run: (args, input) => command([...args, "--thread", "t"], { env, input }) };
  }

  test("run exits with 3, and the approval outlasts the process", async () => {
    const { skills, runs } = demoSkill([payTool]);
    const { run, endpoint } = await terminal(skills, [{ calls: [pay("a")] }, { calls: [pay("b")] }, "done"]);
    expect(await run(["run", "/demo"])).toMatchObject({
      status: 3,
      stdout: "",
      stderr: expect.stringContaining('Run pay?\n  Arguments\n  │ to: "a"'),
    });
    const resumed = await run(["run", "and b too", "--yes", "--json"]);
    expect(resumed.json).toMatchObject({
      answer: "done",
      toolCalls: [
        { name: "pay", ok: true },
        { name: "pay", ok: true },
      ],
    });
    expect(endpoint.requests[1].messages.slice(-2).map(({ content }) => content)).toEqual(["paid a", "and b too"]);
    expect(runs()).toEqual(["pay a", "pay b"]);
  });

  test("--yes answers no server's question, and --edit does after a restart", async () => {
    const { run, endpoint } = await terminal(asking(), [call("trigger-elicitation-request"), "done"]);
    expect((await run(["run", "/ask", "--yes"])).status).toBe(3);
    expect(await run(["run", "--edit", '{"name":"Ada"}'])).toMatchObject({ status: 0, stdout: "done\n" });
    expect(endpoint.requests[1].messages.at(-1).content).toContain("Ada");
  });

  test.skipIf(process.platform === "darwin")(
    "with no sandbox, a command waits for a person who has been told so",
    async () => {
      const command = call("run_command", { command: "echo ran" });
      const endpoint = await startEndpoint([command, command, "done"]);
      onTestFinished(() => endpoint.close());
      const { folder } = demoSkill([], { files: { "demo/scripts/a.sh": "" } });
      const env = { ...endpoint.env, SKILLGATE_SKILLS: folder, SKILLGATE_HOME: tempFolder(), PATH: tempFolder() };
      const run = (...args) => cli(["run", ...args, "--thread", "t", "--yes", "--json"], { env });
      for (const prompt of ["/demo", "something new"]) {
        expect((await run(prompt)).json).toMatchObject({
          toolCalls: [],
          waiting: { actionRequests: [{ kind: "unconfined" }] },
        });
      }
      expect((await run()).json).toMatchObject({ answer: "done", toolCalls: [{ name: "run_command" }] });
    },
  );

  test("chat prompts, also for a thread that was left waiting", async () => {
    const { skills, runs } = demoSkill([payTool]);
    const { run } = await terminal(skills, [{ calls: [pay("a"), pay("b"), pay("c")] }, "done"], runCommand);
    await run(["chat"], "/demo\n");
    expect((await run(["chat"], 'y\ne\n{"to":"z"}\nn\n')).stdout).toContain("done");
    expect(runs().sort()).toEqual(["pay a", "pay z"]);
  });
});
