import { AIMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import fc from "fast-check";
import { createSkillAgent } from "skillgate";
import { call, scriptedModel } from "skillgate/testing";
import { expect, test } from "vitest";
import { adapters } from "../support/adapters.js";
import { skillFile, tempFolder } from "../support/files.js";

const [graph] = adapters;
const names = ["a", "b", "c"];
const skills = () => [tempFolder(Object.fromEntries(names.map((name) => [`${name}/SKILL.md`, skillFile(name)])))];

test("a call that names no thread gets a new one", async () => {
  const agent = await graph.create({ skills: skills(), model: scriptedModel(["one", "two"]) });
  await agent.invoke({ messages: "/a" });
  expect(await agent.invoke({ messages: "hi" })).toMatchObject({ loadedSkills: [], boundTools: ["load_skill"] });
});

test("a mistyped option is refused", async () => {
  await expect(createSkillAgent({ skill: [] })).rejects.toThrow('Unrecognized key: "skill"');
});

test("the scripted model fails on an extra call, an unused step and other tools", async () => {
  const say = async (...steps) => (await graph.start({ skills: skills() })).say("hi", ...steps);
  await expect(say(call("x"))).rejects.toThrow("call 2 was not in the script");
  await expect(say("one", "two")).rejects.toThrow("never used");
  await expect(say({ expectTools: ["x"] })).rejects.toThrow("had the tools [load_skill], not [x]");
});

test("loadedSkills is a set in load order, whatever is loaded and unloaded", async () => {
  const chat = await graph.start({ skills: skills() });
  const changes = fc.array(fc.tuple(fc.constantFrom("load_skill", "unload_skill"), fc.constantFrom(...names)));
  const property = fc.asyncProperty(changes, async (steps) => {
    const expected = new Set();
    for (const [tool, name] of steps) expected[tool === "load_skill" ? "add" : "delete"](name);
    chat.newThread();
    const turn = await chat.say("hi", ...steps.map(([tool, name]) => call(tool, { name })), "ok");
    expect(turn.loadedSkills).toEqual([...expected]);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test("any stored history reaches the model with exactly one result after each call", async () => {
  const model = scriptedModel();
  const agent = await graph.create({ skills: skills(), model, checkpointer: false });
  const id = fc.constantFrom("1", "2", "3");
  const message = fc.oneof(
    fc.string().map((text) => new HumanMessage(`text ${text}`)),
    id.map((tool_call_id) => new ToolMessage({ tool_call_id, content: "result" })),
    fc
      .uniqueArray(id)
      .map((ids) => new AIMessage({ content: "x", tool_calls: ids.map((id) => ({ id, name: "t", args: {} })) })),
  );
  const property = fc.asyncProperty(fc.array(message), async (history) => {
    model.add("ok");
    await agent.invoke({ messages: [...history, new HumanMessage("last")] });
    const sent = model.calls.at(-1).messages.slice(1);
    const expected = [...history, { type: "human" }]
      .filter(({ type }) => type !== "tool")
      .flatMap(({ type, tool_calls = [] }) => [type, ...tool_calls.map(({ id }) => id)]);
    expect(sent.map(({ type, tool_call_id }) => tool_call_id ?? type)).toEqual(expected);
  });
  await fc.assert(property, { seed: 2, numRuns: 100 });
});
