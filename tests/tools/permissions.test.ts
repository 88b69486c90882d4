import { Command, MemorySaver } from "@langchain/langgraph";
import { call, scriptedModel } from "skillgate/testing";
import { describe, expect, test, vi } from "vitest";
import { sandboxStatus } from "../../src/workspace/sandbox/sandbox.js";
import { adapters } from "../support/adapters.js";
import { demoSkill, payTool } from "../support/demo-skill.js";
import { tempFolder } from "../support/files.js";

const hasSandbox = (await sandboxStatus()).ok || process.env.CI === "true";
const pay = (to) => call("pay", { to });
const scripts = { files: { "demo/scripts/a.sh": "" } };

describe.each(adapters)("$name", ({ create, start }) => {
  test.runIf(hasSandbox)("work that is confined to the thread's workspace asks nobody", async () => {
    const chat = await start({ skills: demoSkill([], scripts).skills });
    const write = call("write_file", { path: "a", content: "hi" });
    const { toolCalls } = await chat.say("/demo", write, call("run_command", { command: "cat a" }), "ok");
    expect(toolCalls).toMatchObject([{ ok: true }, { result: "hi" }]);
  });

  test.runIf(hasSandbox).each([
    [{ skillSettings: { demo: { network: true } } }, ["network"]],
    [{ skillSettings: { demo: { env: ["DEMO_TOKEN"] } } }, ["variable DEMO_TOKEN"]],
    [{ approval: { ask: ["run_command"] } }, undefined],
  ])("a command asks with %j", async (settings, permissions) => {
    vi.stubEnv("DEMO_TOKEN", "abc");
    const chat = await start({ skills: demoSkill([], scripts).skills, ...settings });
    const { waiting } = await chat.say("/demo", call("run_command", { command: "true" }));
    expect(waiting.actionRequests.map((request) => request.permissions)).toEqual([permissions]);
  });

  test("an approval for the thread covers that tool, in that thread", async () => {
    const { skills, runs } = demoSkill([payTool, `{ name: "refund", run: () => "" }`]);
    const chat = await start({ skills });
    await chat.say("/demo", pay("a"));
    const { waiting } = await chat.decide([{ type: "approve", remember: "thread" }], pay("b"), call("refund"));
    expect([runs(), waiting.actionRequests]).toMatchObject([["pay a", "pay b"], [{ name: "refund" }]]);
    chat.newThread();
    expect((await chat.say("/demo", pay("c"))).waiting).toBeDefined();
  });

  test("a rejection stands, although the call beside it is approved for the whole thread", async () => {
    const { skills, runs } = demoSkill([payTool]);
    const chat = await start({ skills });
    await chat.say("/demo", { calls: ["a", "b"].map((to) => ({ name: "pay", args: { to } })) });
    await chat.decide([{ type: "approve", remember: "thread" }, { type: "reject" }], "ok");
    expect(runs()).toEqual(["pay a"]);
  });

  test("what the operator wants asked is never remembered", async () => {
    const chat = await start({ skills: demoSkill([payTool]).skills, approval: { ask: ["pay"] } });
    await chat.say("/demo", pay("a"));
    expect((await chat.decide([{ type: "approve", remember: "thread" }], pay("b"))).waiting).toBeDefined();
  });

  test("an approval for the skill outlasts the process, for that user alone", async () => {
    const { skills, runs } = demoSkill([payTool]);
    const home = tempFolder();
    const open = (steps) => create({ skills, home, model: scriptedModel(steps), checkpointer: new MemorySaver() });
    const as = (user_id) => ({ configurable: { thread_id: user_id, user_id } });
    const first = await open([pay("a"), "ok"]);
    await first.invoke({ messages: "/demo" }, as("ann"));
    await first.invoke(new Command({ resume: { decisions: [{ type: "approve", remember: "skill" }] } }), as("ann"));

    const second = await open([pay("b"), "ok", pay("c")]);
    await second.invoke({ messages: "/demo" }, as("ann"));
    expect((await second.invoke({ messages: "/demo" }, as("bob"))).__interrupt__).toHaveLength(1);
    expect(runs()).toEqual(["pay a", "pay b"]);
  });
});
