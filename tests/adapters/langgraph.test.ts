import { Command, MemorySaver, START, StateGraph } from "@langchain/langgraph";
import { SkillState } from "skillgate";
import { call, scriptedModel } from "skillgate/testing";
import { describe, expect, test, vi } from "vitest";
import { adapters, load } from "../support/adapters.js";
import { demoSkill, lookTool, payTool } from "../support/demo-skill.js";

const config = { configurable: { thread_id: "t" } };
const [graph] = adapters;

describe("as a subgraph", () => {
  async function parentOf(skills, steps) {
    const agent = await graph.create({ skills, model: scriptedModel(steps), checkpointer: false });
    const parent = new StateGraph(SkillState).addNode("agent", agent).addEdge(START, "agent");
    return parent.compile({ checkpointer: new MemorySaver() });
  }

  test("it keeps its skills between turns, unloads them, and takes more than eight model calls", async () => {
    const looks = Array.from({ length: 12 }, (_, page) => call("look", { page }));
    const { skills, runs } = demoSkill([lookTool]);
    const parent = await parentOf(skills, [
      load("demo"),
      "a",
      ...looks,
      "b",
      call("unload_skill", { name: "demo" }),
      "c",
    ]);
    const turn = async () => (await parent.invoke({ messages: "go" }, config)).loadedSkills;
    expect([await turn(), await turn(), await turn()]).toEqual([["demo"], ["demo"], []]);
    expect(runs()).toHaveLength(12);
  });

  test("it pauses on its parent's checkpointer, and an approval runs the call once", async () => {
    const { skills, runs } = demoSkill([payTool]);
    const parent = await parentOf(skills, [call("pay", { to: "a" }), "done"]);
    await parent.invoke({ messages: "/demo" }, config);
    const { messages } = await parent.invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), config);
    expect([messages.at(-1).text, runs()]).toEqual(["done", ["pay a"]]);
  });
});

test.each(adapters)("callbacks see each call as a tool run, nested and redacted, in $name", async ({ create }) => {
  const key = "sk-9fJ2kq81LmZx7Tt4Vb0Qw";
  vi.stubEnv("DEMO_API_KEY", key);
  const both = `{ name: "both", readOnly: true, run: (args, { call }) => call("look", args) }`;
  const { skills } = demoSkill([both, lookTool], { extra: "context: fork" });
  const steps = [
    load("demo"),
    call("delegate", { task: "Look", skills: ["demo"] }),
    call("both", { key }),
    "seen",
    "ok",
  ];
  const agent = await create({ skills, model: scriptedModel(steps), checkpointer: new MemorySaver() });
  const [parents, names, ended] = [new Map(), new Map(), []];
  const inputs = [];
  const handler = {
    handleChainStart: (_chain, _inputs, id, parent) => void parents.set(id, parent),
    handleToolStart(_tool, input, id, parent, _tags, _metadata, name) {
      parents.set(id, parent);
      names.set(id, name);
      inputs.push(input);
    },
    handleToolEnd: (_output, id) => void ended.push(id),
  };
  await agent.invoke({ messages: "hi" }, { ...config, callbacks: [handler] });
  await vi.waitFor(() => expect(ended).toHaveLength(4));
  const pathOf = (id) => (id ? [...pathOf(parents.get(id)), ...(names.has(id) ? [names.get(id)] : [])] : []);
  expect(ended.map((id) => pathOf(id).join(" > "))).toEqual([
    "load_skill",
    "delegate > both > look",
    "delegate > both",
    "delegate",
  ]);
  expect(inputs.join()).not.toContain(key);
});
