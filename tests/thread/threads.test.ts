import { Command, MemorySaver } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { call, scriptedModel } from "skillgate/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { adapters } from "../support/adapters.js";
import { cli, startCli } from "../support/cli.js";
import { demoSkill, lookTool } from "../support/demo-skill.js";
import { startEndpoint } from "../support/endpoint.js";
import { skillFile, tempFolder } from "../support/files.js";
import { everythingServer } from "../support/servers.js";

const slowTool = `{ name: "slow", run: () => (note("slow"), new Promise(() => setInterval(() => {}, 1000))) }`;
const config = { configurable: { thread_id: "t" } };
const count = (text, part) => text.split(part).length - 1;
const isSummaryRequest = (body) => !body.tools;

async function endpointFor(replies, options) {
  const endpoint = await startEndpoint(replies, options);
  onTestFinished(() => endpoint.close());
  const model = new ChatOpenAI({ model: "m", apiKey: "k", configuration: { baseURL: endpoint.url } });
  return { endpoint, model };
}

describe.each(adapters)("$name", ({ create, start }) => {
  test.each([
    ["a new message", { messages: "next" }],
    ["a resume", null],
  ])("after a cancel during a call, %s reports it as unknown and does not repeat it", async (_name, input) => {
    const { skills, runs } = demoSkill([slowTool], { extra: "allowed-tools: slow" });
    const model = scriptedModel([call("slow"), "ok"]);
    const agent = await create({ skills, model, checkpointer: new MemorySaver() });
    const cancel = new AbortController();
    const first = agent.invoke({ messages: "/demo" }, { ...config, signal: cancel.signal });
    await vi.waitFor(() => expect(runs()).toEqual(["slow"]), { timeout: 20_000 });
    cancel.abort();
    await expect(first).rejects.toThrow();
    expect((await agent.invoke(input, config)).messages.at(-1).text).toBe("ok");
    expect(model.calls[1].text).toContain("outcome unknown");
    expect(runs()).toEqual(["slow"]);
  });

  test.each([
    ["our count", { contextTokens: 3000 }],
    ["the provider's word", {}],
  ])("by %s, older Chinese turns are summarised and the skill stays whole", async (_name, settings) => {
    const { skills } = demoSkill([lookTool]);
    const reply = (body) =>
      isSummaryRequest(body) ? "SUMMARY" : body.messages.at(-1).role === "tool" ? "好" : call("look");
    const { endpoint, model } = await endpointFor(reply, { contextTokens: 3000 });
    const agent = await create({ skills, model, checkpointer: new MemorySaver(), ...settings });
    const prompts = Array.from(
      { length: 16 },
      (_, turn) => `${turn ? "" : "/demo "}第${turn}轮${"北京到上海的高铁几点发车？".repeat(30)}`,
    );
    let state;
    for (const prompt of prompts) state = await agent.invoke({ messages: prompt }, config);

    expect(state.messages.filter(({ type }) => type === "human").map(({ text }) => text)).toEqual(prompts);
    expect(state.messages).toHaveLength(16 * 4);
    expect(endpoint.refusals.length > 0).toBe(!settings.contextTokens);
    const requests = endpoint.requests.filter((body) => !isSummaryRequest(body));
    expect(new Set(requests.map((body) => count(JSON.stringify(body), "Instructions of demo.")))).toEqual(new Set([1]));
    const { messages, tools } = requests.at(-1);
    expect(JSON.stringify(messages[1].content)).toMatch(/SUMMARY.*Instructions of demo/);
    expect(JSON.stringify(messages)).not.toContain("第0轮");
    expect(JSON.stringify(messages)).toContain(prompts.at(-1));
    expect(tools.map((tool) => tool.function.name)).toContain("look");
    expect(endpoint.requests.filter(isSummaryRequest).length).toBeLessThan(8);
  });

  test("one long turn keeps its request, and a result larger than the window is cut", async () => {
    const { skills } = demoSkill([`{ name: "big", readOnly: true, run: () => "数据".repeat(4000) }`]);
    let steps = 0;
    const { endpoint, model } = await endpointFor(
      (body) => (isSummaryRequest(body) ? "S" : ++steps < 4 ? call("big") : "done"),
      { contextTokens: 3000 },
    );
    const agent = await create({ skills, model, contextTokens: 3000, checkpointer: new MemorySaver() });
    const { messages } = await agent.invoke({ messages: "/demo THE TASK" }, config);
    expect([messages.at(-1).text, messages.at(-2).text.length, endpoint.refusals]).toEqual(["done", 8000, []]);
    expect(JSON.stringify(endpoint.requests.at(-1))).toMatch(/THE TASK.*Cut to/);
  });

  test("a message that fits the stated window and not the real one is a clear error, and the thread goes on", async () => {
    const { model } = await endpointFor(() => "ok", { contextTokens: 3000 });
    const agent = await create({
      skills: demoSkill([]).skills,
      model,
      checkpointer: new MemorySaver(),
    });
    await expect(agent.invoke({ messages: "长".repeat(9000) }, config)).rejects.toThrow("does not fit");
    expect((await agent.invoke({ messages: "short" }, config)).messages.at(-1).text).toBe("ok");
  });

  test("a template that demands alternating roles gets them, after a failed turn too", async () => {
    const { model } = await endpointFor(({ messages }, index) => {
      if (index === 0) throw new Error("Bad luck.");
      if (messages.at(-2).role === "user") throw new Error("Conversation roles must alternate user/assistant");
      return JSON.stringify(messages.at(-1).content);
    });
    const agent = await create({ skills: demoSkill([]).skills, model, checkpointer: new MemorySaver() });
    await expect(agent.invoke({ messages: "first" }, config)).rejects.toThrow("Bad luck");
    expect((await agent.invoke({ messages: "second" }, config)).messages.at(-1).text).toMatch(/first.*second/);
  });

  test.each([{ contextTokens: 3000 }, {}])("a skill larger than the window is unloaded, with %j", async (settings) => {
    const { model, endpoint } = await endpointFor(() => "ok", { contextTokens: 3000 });
    const skills = [tempFolder({ "big/SKILL.md": skillFile("big", "长".repeat(6000)) })];
    const agent = await create({ skills, model, checkpointer: new MemorySaver(), ...settings });
    await agent.invoke({ messages: "/big hi" }, config);
    expect(JSON.stringify(endpoint.requests.at(-1))).toContain("does not fit");
    expect((await agent.invoke({ messages: "next" }, config)).loadedSkills).toEqual([]);
  });

  test("half an emoji, or a message that a filter refused, does not fail later turns", async () => {
    const { model, endpoint } = await endpointFor((body) => {
      if (JSON.stringify(body).includes("FORBIDDEN")) throw new Error("Input data may contain inappropriate content.");
      return "ok";
    });
    const agent = await create({ skills: demoSkill([]).skills, model, checkpointer: new MemorySaver() });
    await expect(agent.invoke({ messages: "FORBIDDEN" }, config)).rejects.toThrow("content filter");
    await agent.invoke({ messages: "x\ud83d" }, config);
    expect(endpoint.requests.at(-1).messages.at(-1).content).toBe("x\uFFFD");
  });

  test("a tool's name stays with it when a namesake arrives", async () => {
    const skill = (name) => ({
      [`${name}/SKILL.md`]: skillFile(name),
      [`${name}/mcp.json`]: { db: { ...everythingServer, env: { WHO: name }, includeTools: ["get-env"] } },
    });
    const chat = await start({ skills: [tempFolder({ ...skill("a"), ...skill("b") })], approval: { allow: ["*"] } });
    await chat.say("/a", "ok");
    const { toolCalls } = await chat.say("/b", call("get-env"), call("db_get-env"), call("get-env"), "ok");
    expect(toolCalls.map(({ result }) => JSON.parse(result).WHO)).toEqual(["a", "b", "a"]);
  });

  test.each([true, false])("an image reaches the model only if it takes images: %s", async (modelTakesImages) => {
    const skills = [tempFolder({ "i/SKILL.md": skillFile("i"), "i/mcp.json": { everything: everythingServer } })];
    const turn = await (await start({ skills, modelTakesImages })).say("/i", call("get-tiny-image"), "ok");
    expect(turn.toolCalls[0].result).toMatch(/results\/\w+\.png/);
    expect(JSON.stringify(turn.modelCalls[1].messages).includes("data:image/png;base64,iVBOR")).toBe(modelTakesImages);
    expect(JSON.stringify(turn.messages)).not.toContain("iVBOR");
  });
});

test("an approved call that was cancelled is not run again by a second approval", async () => {
  const { skills, runs } = demoSkill([slowTool]);
  const agent = await adapters[0].create({ skills, model: scriptedModel([call("slow"), "ok"]), home: tempFolder() });
  await agent.invoke({ messages: "/demo" }, config);
  const approve = () => new Command({ resume: { decisions: [{ type: "approve" }] } });
  const cancel = new AbortController();
  const first = agent.invoke(approve(), { ...config, signal: cancel.signal });
  await vi.waitFor(() => expect(runs()).toEqual(["slow"]), { timeout: 20_000 });
  cancel.abort();
  await expect(first).rejects.toThrow();
  expect((await agent.invoke(approve(), config)).messages.at(-2).text).toContain("outcome unknown");
  expect(runs()).toEqual(["slow"]);
});

test("after kill -9 during a call, the next turn works", async () => {
  const { folder, runs } = demoSkill([slowTool]);
  const { endpoint } = await endpointFor([call("slow"), "ok"]);
  const env = { ...endpoint.env, SKILLGATE_SKILLS: folder, SKILLGATE_HOME: tempFolder() };
  const { child, finished } = startCli(["run", "/demo", "--thread", "t", "--yes"], { env });
  await vi.waitFor(() => expect(runs()).toEqual(["slow"]), { timeout: 30_000 });
  child.kill("SIGKILL");
  await finished;
  expect(await cli(["run", "next", "--thread", "t", "--yes"], { env })).toMatchObject({ status: 0, stdout: "ok\n" });
  expect(endpoint.requests[1].messages.slice(-2).map(({ content }) => content)).toEqual([
    expect.stringContaining("outcome unknown"),
    "next",
  ]);
  expect(runs()).toEqual(["slow"]);
});

test("processes that write to one thread take turns", async () => {
  const { endpoint } = await endpointFor(() => new Promise((resolve) => setTimeout(resolve, 500, "ok")));
  const env = { ...endpoint.env, SKILLGATE_HOME: tempFolder() };
  const results = await Promise.all(["a", "b", "c"].map((prompt) => cli(["run", prompt, "--thread", "t"], { env })));
  expect(results.map(({ status, stderr }) => [status, stderr])).toEqual(results.map(() => [0, ""]));
  const prompts = endpoint.requests[2].messages.filter(({ role }) => role === "user").map(({ content }) => content);
  expect(prompts.sort()).toEqual(["a", "b", "c"]);
});

test("runs in one process take turns too", async () => {
  const agent = await adapters[0].create({ model: scriptedModel(["1", "2", "3"]), checkpointer: new MemorySaver() });
  await Promise.all(["a", "b", "c"].map((messages) => agent.invoke({ messages }, config)));
  expect((await agent.getState(config)).values.messages).toHaveLength(6);
});
