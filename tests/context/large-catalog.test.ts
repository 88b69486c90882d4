import { json } from "node:stream/consumers";
import { ChatOpenAI } from "@langchain/openai";
import { getEncoding } from "js-tiktoken";
import { call } from "skillgate/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { adapters, load } from "../support/adapters.js";
import { demoSkill, lookTool } from "../support/demo-skill.js";
import { startEndpoint } from "../support/endpoint.js";
import { tempFolder } from "../support/files.js";

const file = (name, description, extra = "") => [
  `${name}/SKILL.md`,
  `---\nname: ${name}\ndescription: ${description}\n${extra}---\nBODY OF ${name}`,
];
const catalogOf = (size) => [
  tempFolder(
    Object.fromEntries([
      ...Array.from({ length: size }, (_, index) =>
        file(
          `report-kind-${index}`,
          `Prepares the report of kind ${index} for the finance team, with charts and a summary. Use when someone asks for that report.`,
        ),
      ),
      file("weather", "Gives the weather forecast for a city. 查询天气。"),
      file("trains", "Looks up railway timetables and tickets."),
      file("secret-weather", "Weather forecast for a city, railway tickets.", "disable-model-invocation: true\n"),
    ]),
  ),
];
const large = catalogOf(400);
const encoding = getEncoding("o200k_base");

describe.each(adapters)("$name", ({ start, create }) => {
  test.each([
    [1, 400],
    [30, 1500],
    [400, 1500],
  ])("with %i other skills, the first request has the right one, within %i tokens", async (size, most) => {
    const endpoint = await startEndpoint(["ok"]);
    onTestFinished(() => endpoint.close());
    const model = new ChatOpenAI({ model: "m", apiKey: "k", configuration: { baseURL: endpoint.url } });
    const agent = await create({ skills: size === 400 ? large : catalogOf(size), model, checkpointer: false });
    await agent.invoke({ messages: "A report on the weather forecast, please" });
    const [{ messages, tools }] = endpoint.requests;
    const text = JSON.stringify({ messages, tools });
    expect(text).toContain("- weather: Gives the weather");
    expect(text).not.toContain("secret-weather");
    expect(encoding.encode(text).length).toBeLessThanOrEqual(most);
    expect(text.includes("search_skills")).toBe(size === 400);
  });

  test("each request extends the one before, so a provider's cache holds", async () => {
    const chat = await start({ skills: large });
    await chat.say("查询北京天气", load("weather"), "晴");
    const followUp = await chat.say("那上海呢？", "雨");
    expect(followUp.modelCalls[0].text).toContain("- weather:");
    const other = await chat.say("railway tickets", call("search_skills", { query: "forecast" }), load("trains"), "ok");
    expect(other.modelCalls[0].messages.at(-1).text).toContain("- trains:");
    expect(other.toolCalls[0].result).toMatch(/^- weather: [^\n]*$/);
    const { calls } = chat.model;
    for (const [index, next] of calls.slice(1).entries()) {
      expect(next.text.startsWith(calls[index].text)).toBe(true);
      expect(next.tools.slice(0, calls[index].tools.length)).toEqual(calls[index].tools);
    }
    expect(JSON.stringify(other.messages)).not.toContain("Gives the weather forecast for a city. 查询天气。\\n");
  });

  test("a second subject is offered beside a loaded skill", async () => {
    const chat = await start({ skills: large });
    await chat.say("weather forecast", load("weather"), "ok");
    const turn = await chat.say("the weather forecast for the city, and a railway ticket", "ok");
    expect(turn.modelCalls[0].text).toContain("- trains:");
  });

  test("a follow-up in a history that the client sent keeps its context", async () => {
    const { model } = await start({ skills: large });
    const agent = await create({ skills: large, model: model.add("ok"), checkpointer: false });
    await agent.invoke({
      messages: [
        ["user", "weather forecast for Beijing"],
        ["assistant", "Sunny"],
        ["user", "and in Shanghai?"],
      ],
    });
    expect(model.calls[0].messages.at(-1).text).toContain("- weather:");
  });

  test("preloading saves the load's model call when search is sure", async () => {
    const chat = await start({ skills: large, preload: true });
    const sure = await chat.say("Look up railway timetables and tickets", "ok");
    expect(sure.loadedSkills).toEqual(["trains"]);
    expect(sure.modelCalls[0].text).toContain("BODY OF trains");
    chat.newThread();
    expect((await chat.say("Tell me a joke", "ok")).loadedSkills).toEqual([]);
  });

  test("the Responses API gets a skill's tools where it was loaded", async () => {
    const requests = [];
    const outputs = [
      { type: "function_call", id: "f1", call_id: "c1", name: "load_skill", arguments: '{"name":"demo"}' },
      { type: "function_call", id: "f2", call_id: "c2", name: "look", arguments: "{}" },
      { type: "message", id: "m", role: "assistant", content: [{ type: "output_text", text: "ok", annotations: [] }] },
    ];
    const fetch = async (_url, { body }) => {
      const index = requests.push(await json(new Response(body).body)) - 1;
      return Response.json({ id: `r${index}`, object: "response", status: "completed", output: [outputs[index]] });
    };
    const model = new ChatOpenAI({
      model: "gpt-5.6",
      apiKey: "k",
      configuration: { baseURL: "http://127.0.0.1:9", fetch },
    });
    const { skills, runs } = demoSkill([lookTool]);
    await (await create({ skills, model, checkpointer: false })).invoke({ messages: "hi" });
    expect(requests.map(({ tools }) => tools.map(({ name }) => name))).toEqual(requests.map(() => ["load_skill"]));
    expect(requests[1].input.at(-1)).toMatchObject({
      type: "additional_tools",
      role: "developer",
      tools: [{ name: "unload_skill" }, { name: "look" }],
    });
    expect(requests[2].input.slice(0, requests[1].input.length)).toEqual(requests[1].input);
    expect(runs()).toEqual(["look"]);
  });
});
