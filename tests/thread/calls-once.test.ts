import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Command, MemorySaver, MessagesValue, START, StateGraph, StateSchema } from "@langchain/langgraph";
import fc from "fast-check";
import { call, scriptedModel } from "skillgate/testing";
import { describe, expect, test } from "vitest";
import { Workspace } from "../../src/workspace/workspace.js";
import { adapters } from "../support/adapters.js";
import { demoSkill, lookTool, payTool } from "../support/demo-skill.js";
import { skillFile, tempFolder } from "../support/files.js";

const config = { configurable: { thread_id: "t" } };
const pay = (to) => ({ name: "pay", args: { to } });
const decide = (...types) => ({ decisions: types.map((type) => ({ type })) });
const resume = (value, update) => new Command({ resume: value, update });
const requestsOf = (state) => state.__interrupt__?.[0].value.actionRequests;
const saveTool = `{ name: "save", run: async () => { await new Promise((done) => setTimeout(done, 200)); note("save"); return "saved"; } }`;
const publishTool = `{ name: "publish", run: () => (note("publish"), "published") }`;
const saveThenPublish = { calls: [{ name: "save" }, { name: "publish" }, { name: "look" }] };
const [graph] = adapters;

test("a rule against Write also refuses a skill's own write_file", async () => {
  const { skills, runs } = demoSkill([`{ name: "write_file", run: () => note("written") }`]);
  const chat = await graph.start({ skills, approval: { deny: ["Write"], allow: ["demo:*"] } });
  const { toolCalls } = await chat.say("/demo", call("demo_write_file"), "ok");
  expect([toolCalls[0].result, runs()]).toEqual([expect.stringContaining("does not allow"), []]);
});

test("when an inner call is rejected, the model learns which it was and what had run", async () => {
  const order = `{ name: "order", run: async (_args, { call }) => [await call("save"), await call("publish")] }`;
  const { skills } = demoSkill([order, saveTool, publishTool]);
  const chat = await graph.start({ skills, approval: { allow: ["order", "save"] } });
  await chat.say("/demo", call("order"));
  const { toolCalls } = await chat.decide([{ type: "reject" }], "ok");
  expect(toolCalls[0].result).toMatch(/rejected the call of publish.*already run: save/s);
});

describe.each(adapters)("$name", ({ create, start }) => {
  test("an approval does not pass to another skill's tool of the same name", async () => {
    const one = demoSkill([payTool]);
    const other = tempFolder({
      "two/SKILL.md": skillFile("two"),
      "two/tools.mjs": 'export default [{ name: "pay", run: () => "two ran" }];',
    });
    const model = scriptedModel([call("pay", { to: "a" }), "ok"]);
    const agent = await create({ skills: [one.folder, other], model, checkpointer: new MemorySaver() });
    await agent.invoke({ messages: "/demo" }, config);
    const state = await agent.invoke(
      resume(decide("approve"), { loadedSkills: { unload: ["demo"], load: ["two"] } }),
      config,
    );
    expect(requestsOf(state)).toMatchObject([pay("a")]);
    expect([one.runs(), state.messages.filter(({ type }) => type === "tool")]).toEqual([[], []]);
  });

  test.each([
    ["plain", (_id, answer) => answer],
    ["addressed", (id, answer) => ({ [id]: answer })],
  ])("a %s rejection from a checkpoint that was once approved runs nothing", async (_name, wrap) => {
    const { skills, runs } = demoSkill([payTool]);
    const checkpointer = new MemorySaver();
    const agent = await create({ skills, model: scriptedModel([call("pay", { to: "a" }), "ok", "ok"]), checkpointer });
    const [{ id }] = (await agent.invoke({ messages: "/demo" }, config)).__interrupt__;
    const paused = (await checkpointer.getTuple(config)).config;
    await agent.invoke(resume(wrap(id, decide("approve"))), config);
    const { messages } = await agent.invoke(resume(wrap(id, decide("reject"))), paused);
    expect([runs(), messages.at(-2).text]).toEqual([["pay a"], expect.stringContaining("rejected")]);
  });

  test("calls that change things run in the order given, and read-only ones do not wait", async () => {
    const { skills, runs } = demoSkill([saveTool, publishTool, lookTool], { extra: "allowed-tools: save publish" });
    await (await start({ skills })).say("/demo", saveThenPublish, "ok");
    expect(runs()).toEqual(["look", "save", "publish"]);
  });

  test("a pre-approved call waits behind one that needs approval", async () => {
    const { skills, runs } = demoSkill([saveTool, publishTool, lookTool], { extra: "allowed-tools: publish" });
    const chat = await start({ skills });
    expect((await chat.say("/demo", saveThenPublish)).waiting.actionRequests).toMatchObject([{ name: "save" }]);
    expect(runs()).toEqual(["look"]);
    await chat.decide([{ type: "approve" }], "ok");
    expect(runs()).toEqual(["look", "save", "publish"]);

    await chat.say("again", saveThenPublish);
    const { modelCalls } = await chat.say("never mind", "ok");
    expect(modelCalls[0].text.match(/it was not carried out/g)).toHaveLength(2);
    expect(runs()).toEqual(["look", "save", "publish", "look"]);
  });

  test("a resume that is no decision is refused clearly, and Python's spelling of an edit is read", async () => {
    const { skills, runs } = demoSkill([payTool]);
    const agent = await create({
      skills,
      model: scriptedModel([call("pay", { to: "a" }), "ok"]),
      checkpointer: new MemorySaver(),
    });
    await agent.invoke({ messages: "/demo" }, config);
    await expect(agent.invoke(resume("yes"), config)).rejects.toThrow(/still waiting.*\{ type: "approve" \}/);
    await agent.invoke(resume({ decisions: [{ type: "edit", edited_action: pay("z") }] }), config);
    expect(runs()).toEqual(["pay z"]);
  });
});

test("two branches of a parent graph that run one agent at once both make their calls", async () => {
  const { skills, runs } = demoSkill([payTool], { extra: "allowed-tools: pay" });
  const reply = ({ messages }) =>
    messages.at(-1).type === "tool" ? "ok" : call("pay", { to: /to-\w+/.exec(messages.at(-1).text)[0] });
  const agent = await graph.create({ skills, model: scriptedModel(Array(4).fill(reply)), checkpointer: false });
  const branch = (name) => async () => void (await agent.invoke({ messages: `/demo to-${name}` }));
  const parent = new StateGraph(new StateSchema({ messages: MessagesValue }))
    .addNode("a", branch("a"))
    .addNode("b", branch("b"))
    .addEdge(START, "a")
    .addEdge(START, "b");
  await parent.compile().invoke({ messages: [] }, config);
  expect(runs().sort()).toEqual(["pay to-a", "pay to-b"]);
});

test("work whose call has failed while it waited for the workspace is never done", async () => {
  const workspace = new Workspace(tempFolder(), "t");
  const command = workspace.exclusive(() => setTimeout(50));
  const write = workspace.write("late.txt", "text", AbortSignal.timeout(1));
  await expect(write).rejects.toThrow(/timeout/i);
  await command;
  expect(existsSync(join(workspace.folder, "late.txt"))).toBe(false);
});

/** A store on a disk that fills up after a given number of writes. */
class FillingSaver extends MemorySaver {
  writesLeft = Number.POSITIVE_INFINITY;

  async #spend() {
    await setTimeout(1);
    if (this.writesLeft-- <= 0) throw new Error("The disk is full.");
  }
  async put(...args) {
    await this.#spend();
    return super.put(...args);
  }
  async putWrites(...args) {
    await this.#spend();
    return super.putWrites(...args);
  }
}

test("through full disks, restarts and forks, a call runs only with an approval, and once at most unless forked", async () => {
  const { skills, runs } = demoSkill([payTool]);
  const action = fc.record({
    answer: fc.constantFrom("approve", "reject", "none"),
    writesLeft: fc.oneof(fc.constant(Number.POSITIVE_INFINITY), fc.nat(5)),
    restarts: fc.boolean(),
    forks: fc.boolean(),
  });
  const checkpointer = new FillingSaver();
  const model = scriptedModel();
  const reply = ({ messages }) =>
    messages.at(-1).type === "tool" ? "ok" : call("pay", { to: /to-\d+/.exec(messages.at(-1).text)[0] });
  // Two agents share nothing but the store, so a change from one to the other is a restart.
  const agents = [
    await graph.create({ skills, model, checkpointer }),
    await graph.create({ skills, model, checkpointer }),
  ];
  let threads = 0;
  const holds = fc.asyncProperty(fc.array(action, { minLength: 1, maxLength: 4 }), async (actions) => {
    const to = `to-${++threads}`;
    const latest = { configurable: { thread_id: to } };
    const payments = () => runs().filter((run) => run === `pay ${to}`).length;
    model.add(...Array(6).fill(reply));
    checkpointer.writesLeft = Number.POSITIVE_INFINITY;
    await agents[0].invoke({ messages: `/demo ${to}` }, latest);
    const paused = (await checkpointer.getTuple(latest)).config;
    let [approvals, allowed] = [0, 1];
    for (const { answer, writesLeft, restarts, forks } of actions) {
      if (restarts) agents.reverse();
      checkpointer.writesLeft = writesLeft;
      const before = payments();
      const input = answer === "none" ? null : resume(decide(answer));
      await agents[0]
        .invoke(input, forks ? paused : latest)
        .catch((error) => expect(error.message).toMatch(/disk is full/));
      approvals += Number(answer === "approve");
      allowed += Number(forks);
      if (answer === "reject") expect(payments()).toBe(before);
      expect(payments()).toBeLessThanOrEqual(Math.min(approvals, allowed));
    }
  });
  await fc.assert(holds, { seed: 1, numRuns: 100 });
  expect(runs().length).toBeGreaterThan(10);
});
