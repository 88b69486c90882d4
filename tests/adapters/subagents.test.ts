import { tool } from "@langchain/core/tools";
import { Command, interrupt, MemorySaver } from "@langchain/langgraph";
import { call, scriptedModel } from "skillgate/testing";
import { describe, expect, test, vi } from "vitest";
import { adapters, load } from "../support/adapters.js";
import { demoSkill, lookTool, payTool } from "../support/demo-skill.js";
import { skillFile, tempFolder } from "../support/files.js";

const config = { configurable: { thread_id: "t" } };
const forked = (tools, files) => demoSkill(tools, { extra: "context: fork", files });
const delegate = (task, skills = ["demo"]) => call("delegate", { task, skills });
const approve = new Command({ resume: { decisions: [{ type: "approve" }] } });
const [graph] = adapters;

describe.each(adapters)("$name", ({ name, create, start }) => {
  test("a forked skill binds delegate in place of its text and tools, and only the conclusion comes back", async () => {
    const chat = await start({ skills: forked([lookTool]).skills });
    const turn = await chat.say("A secret plan", load("demo"), delegate("Look"), call("look"), "Saw one", "Done");
    const [first, parent, child, , last] = turn.modelCalls;
    expect([first.tools, parent.tools]).toEqual([["load_skill"], ["load_skill", "unload_skill", "delegate"]]);
    expect(child.tools).toContain("look");
    expect(child.tools).not.toContain("delegate");
    expect(child.text).not.toContain("secret plan");
    expect(turn.toolCalls.at(-1)).toEqual({ name: "delegate", ok: true, result: "Saw one" });
    expect(last.text).not.toContain("seen");
  });

  test("its approvals reach the person, survive a restart, and each holds for one call", async () => {
    const { skills, runs } = forked([payTool]);
    const checkpointer = new MemorySaver();
    const open = (steps) => {
      const model = scriptedModel(steps);
      return create({ skills, model, checkpointer, ...(name !== "graph" && { subagentModel: model }) });
    };
    const pay = call("pay", { to: "Ann" });
    const first = await (await open([delegate("Pay"), pay])).invoke({ messages: "/demo" }, config);
    expect(first.__interrupt__[0].value.actionRequests).toMatchObject([{ name: "pay", description: /sub-agent/ }]);
    const second = await (await open([pay])).invoke(approve, config);
    expect([second.__interrupt__.length, runs()]).toEqual([1, ["pay Ann"]]);
    const { messages } = await (await open(["Paid twice", "Done"])).invoke(approve, config);
    expect([messages.at(-2).text, runs().length]).toEqual(["Paid twice", 2]);
  });

  test("several run at once, up to the limit for a turn", async () => {
    const chat = await start({ skills: forked([]).skills, subagents: { maxPerTurn: 2 } });
    let working = 0;
    const meet = async () => {
      working++;
      await vi.waitFor(() => expect(working).toBe(2));
      return "Met";
    };
    const calls = ["a", "b", "c"].map((task) => ({ name: "delegate", args: { task } }));
    const { toolCalls } = await chat.say("/demo", { calls }, meet, meet, "Done");
    expect(toolCalls.map(({ result }) => result)).toEqual(["Met", "Met", expect.stringContaining("only 2 sub-agents")]);
  });

  test("of two that pause together, only the approved one's call runs", async () => {
    const { skills, runs } = forked([payTool]);
    const chat = await start({ skills });
    const calls = ["Ann", "Bob"].flatMap((name) => delegate(name).calls);
    const pay = ({ text }) => call("pay", { to: /Ann|Bob/.exec(text)[0] });
    await chat.say("/demo", { calls }, pay, pay);
    await chat.decide([{ type: "reject" }, { type: "approve" }], "Over", "Over", "Done");
    expect(runs()).toEqual(["pay Bob"]);
  });

  test("it may ask if its tools say so, and a new message reaches the parent with the question", async () => {
    const chat = await start({ skills: demoSkill([], { extra: "context: fork\ntools: AskUserQuestion" }).skills });
    const asked = await chat.say("/demo", delegate("Paint"), call("ask_user", { question: "Which colour?" }));
    expect(asked.modelCalls.map(({ tools }) => tools.includes("ask_user"))).toEqual([false, true]);
    expect((await chat.say("Blue", "ok")).modelCalls[0].text).toMatch(/Which colour\?.*Blue/s);
  });

  test("ask_user pauses, and takes an option's number, free text or a new message", async () => {
    const chat = await start({ skills: demoSkill([], { extra: "allowed-tools: AskUserQuestion" }).skills });
    const question = call("ask_user", { question: "Which?", options: ["Red", "Blue"] });
    const reply = (answer) => [{ type: "edit", editedAction: { name: "ask_user", args: { answer } } }];
    const { waiting } = await chat.say("/demo", question);
    expect(waiting.actionRequests).toMatchObject([{ kind: "input", description: "Which?\n1. Red\n2. Blue" }]);
    expect((await chat.decide(reply("2"), question)).toolCalls[0].result).toBe("The user answered: Blue");
    expect((await chat.decide(reply("绿色"), question)).toolCalls[0].result).toBe("The user answered: 绿色");
    expect((await chat.say("Neither", "ok")).modelCalls[0].text).toMatch(/may be the answer.*Neither/s);
  });
});

test("a sub-agent gets no skill that only the user may load, and is held to its limits and the operator's rules", async () => {
  const { skills, runs } = demoSkill([payTool], { extra: "disable-model-invocation: true" });
  const settings = { subagents: { enabled: true, maxModelCalls: 2 }, approval: { deny: ["pay"] } };
  const chat = await graph.start({ skills, ...settings });
  const named = await chat.say("hi", delegate("Pay"), delegate("/demo", []), { text: "No", expectTools: [] }, "ok");
  expect(named.toolCalls[0].result).toContain("Only the user");
  const loaded = await chat.say("/demo", delegate("Pay"), call("pay", { to: "a" }), call("pay", { to: "b" }), "ok");
  expect([loaded.toolCalls[0].result, runs()]).toEqual([expect.stringMatching(/did not finish.*2 model calls/), []]);
});

test("a sub-agent cannot shed its tool limits by delegating", async () => {
  const files = { "reader/SKILL.md": skillFile("reader", undefined, "context: fork\ntools: look, Task") };
  const { skills } = demoSkill([lookTool, payTool], { files });
  const chat = await graph.start({ skills, subagents: { maxDepth: 2 } });
  const { modelCalls } = await chat.say("/reader", delegate("Read", ["reader"]), delegate("Pay"), "a", "b", "c");
  expect(modelCalls.slice(1, 3).map(({ tools }) => tools)).toEqual([["delegate"], ["look"]]);
});

test("a host's tool that interrupts fails in a sub-agent, which goes on", async () => {
  const schema = { type: "object", properties: {} };
  const tools = [tool(() => interrupt("Sure?"), { name: "confirm", description: "Asks.", schema })];
  const chat = await graph.start({ skills: forked([payTool]).skills, tools });
  await chat.say("/demo", delegate("Pay"), call("pay", { to: "Ann" }));
  const turn = await chat.decide([{ type: "approve" }], call("confirm"), "Not confirmed", "Done");
  expect([turn.waiting, turn.modelCalls[1].text]).toEqual([undefined, expect.stringContaining("to the main agent")]);
});

test("with no sub-agents, a forked skill loads like any other", async () => {
  const chat = await graph.start({ skills: forked([lookTool]).skills, subagents: { maxDepth: 0 } });
  expect((await chat.say("/demo", "ok")).modelCalls[0].tools).toContain("look");
});

test("a cancel ends a sub-agent", async () => {
  const cancel = new AbortController();
  const { skills, runs } = forked([lookTool]);
  const stop = () => {
    cancel.abort();
    return call("look");
  };
  const agent = await graph.create({
    skills,
    model: scriptedModel([delegate("Look"), stop]),
    checkpointer: new MemorySaver(),
  });
  await expect(agent.invoke({ messages: "/demo" }, { ...config, signal: cancel.signal })).rejects.toThrow();
  await agent.close();
  expect(runs()).toEqual([]);
});

test("the stream shows a sub-agent's events nested, and none of its messages", async () => {
  const model = scriptedModel([delegate("Look"), call("look"), "Inner words", "Outer words"]);
  const agent = await graph.create({ skills: forked([lookTool]).skills, model, checkpointer: new MemorySaver() });
  const seen = { custom: [], messages: [] };
  const stream = await agent.stream({ messages: "/demo" }, { ...config, streamMode: ["custom", "messages"] });
  for await (const [mode, chunk] of stream) seen[mode].push(chunk);
  const [inner, outer] = seen.custom.filter(({ type }) => type === "tool_finished");
  expect([inner, outer]).toMatchObject([
    { tool: "look", parent: outer.id },
    { tool: "delegate", trace: inner.trace },
  ]);
  expect(seen.custom.filter(({ type }) => type.startsWith("turn_"))).toHaveLength(2);
  expect(seen.messages.flatMap(([{ type, text }]) => (type === "ai" && text ? [text] : []))).toEqual(["Outer words"]);
});

test("after ten long files are read for one answer, the main thread's requests are under a tenth of the size", async () => {
  const names = Array.from({ length: 10 }, (_, index) => `reader/references/${index}.md`);
  const files = Object.fromEntries(names.map((path) => [path, `${path} says much. `.repeat(400)]));
  const skills = [tempFolder({ "reader/SKILL.md": skillFile("reader", undefined, "context: fork"), ...files })];
  const readAll = { calls: names.map((path) => ({ name: "read_file", args: { path: `skills/${path}` } })) };
  const laterRequest = async (subagents, ...steps) => {
    const chat = await graph.start({ skills, subagents });
    await chat.say("/reader", ...steps);
    return (await chat.say("And then?", "Nothing")).modelCalls[0].text.length;
  };
  const inline = await laterRequest({ maxDepth: 0 }, readAll, "42");
  expect(await laterRequest({}, delegate("Read", ["reader"]), readAll, "42", "42")).toBeLessThan(inline / 10);
});
