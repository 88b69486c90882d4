import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { Command, interrupt, MemorySaver } from "@langchain/langgraph";
import { createAgent, humanInTheLoopMiddleware, toolStrategy } from "langchain";
import { skillsMiddleware } from "skillgate/langchain";
import { call, scriptedModel } from "skillgate/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { adapters } from "../support/adapters.js";
import { demoSkill, lookTool } from "../support/demo-skill.js";
import { skillFile, tempFolder } from "../support/files.js";

const skills = [tempFolder({ "a/SKILL.md": skillFile("a") })];
const hostTool = (name, run, more = {}) => tool(run, { name, description: name, schema: z.object({}), ...more });

describe.each(adapters)("$name", ({ start, create }) => {
  test("a host's tool sees the state, may load a skill, and may end the turn", async () => {
    const loader = hostTool("loader", (_args, { state, toolCallId }) => {
      const message = new ToolMessage({ content: `saw ${state.messages.length}`, tool_call_id: toolCallId });
      return new Command({ update: { loadedSkills: ["a"], messages: [message] } });
    });
    const tools = [loader, hostTool("last", () => "the end", { returnDirect: true })];
    const turn = await (await start({ skills, tools })).say("hi", call("loader"), call("last"));
    expect(turn).toMatchObject({ loadedSkills: ["a"], answer: "the end", toolCalls: [{ result: "saw 2" }, {}] });
  });

  test("the first reply is stored once, repaired", async () => {
    const twins = [1, 2].map(() => ({ id: "same", name: "ping", args: {} }));
    const chat = await start({ skills, tools: [hostTool("ping", () => "pong")] });
    const { messages } = await chat.say("hi", new AIMessage({ content: "", tool_calls: twins }), "ok");
    expect(messages.map(({ type }) => type)).toEqual(["human", "ai", "tool", "tool", "ai"]);
    expect(new Set(messages[1].tool_calls.map(({ id }) => id)).size).toBe(2);
  });

  test("a host's tool with one of our names keeps it", async () => {
    const turn = await (await start({ skills, tools: [hostTool("read_file", () => "theirs")] })).say(
      "hi",
      call("read_file"),
      "ok",
    );
    expect(turn.toolCalls[0].result).toBe("theirs");
  });

  test("a host tool's own interrupt repeats no call beside it", async () => {
    let payments = 0;
    const tools = [hostTool("pay", () => `paid ${++payments}`), hostTool("ask", () => interrupt("name?"))];
    const model = scriptedModel([{ calls: [{ name: "pay" }, { name: "ask" }] }, "ok"]);
    const agent = await create({ skills, tools, model, checkpointer: new MemorySaver() });
    const config = { configurable: { thread_id: "t" } };
    await agent.invoke({ messages: "hi" }, config);
    await agent.invoke(new Command({ resume: "Ada" }), config);
    expect(model.calls[1].messages.slice(-2).map(({ text }) => text)).toEqual(["paid 1", "Ada"]);
  });

  test("an unload and a load in one step leave the skill loaded", async () => {
    const calls = ["unload_skill", "load_skill"].map((name) => ({ name, args: { name: "a" } }));
    expect((await (await start({ skills })).say("/a", { calls }, "ok")).loadedSkills).toEqual(["a"]);
  });
});

test("skillsMiddleware keeps createAgent's structured response", async () => {
  const model = scriptedModel([({ tools }) => call(tools.at(-1), { x: 1 })]);
  const responseFormat = toolStrategy(z.object({ x: z.number() }));
  const agent = createAgent({ model, responseFormat, middleware: [skillsMiddleware({ skills })] });
  expect(await agent.invoke({ messages: "/a" })).toMatchObject({ structuredResponse: { x: 1 }, loadedSkills: ["a"] });
});

test.each(["write_file", "run_command", "look", "db.write"])(
  "the host's own approval still guards its %s",
  async (name) => {
    const ran = [];
    const middleware = skillsMiddleware({ skills: demoSkill([lookTool], { extra: "allowed-tools: Bash" }).skills });
    onTestFinished(() => middleware.close());
    const model = scriptedModel([call(name), "ok"]);
    const agent = createAgent({
      model,
      tools: [hostTool(name, () => String(ran.push(name)))],
      middleware: [humanInTheLoopMiddleware({ interruptOn: { [name]: true } }), middleware],
      checkpointer: new MemorySaver(),
    });
    const config = { configurable: { thread_id: "t" } };
    const paused = await agent.invoke({ messages: "/demo" }, config);
    expect([paused.__interrupt__[0].value.actionRequests[0].name, ran]).toEqual([name, []]);
    expect(model.calls[0].tools.filter((bound) => bound.startsWith("host_"))).toEqual([]);
    await agent.invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), config);
    expect(ran).toEqual([name]);
  },
);
