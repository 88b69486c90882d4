import { join } from "node:path";
import { createAgent, toolStrategy } from "langchain";
import { createSkillAgent } from "skillgate";
import { skillsMiddleware } from "skillgate/langchain";
import { call, scriptedModel } from "skillgate/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { runTurn } from "../../src/adapters/graph/turn.js";
import { adapters } from "../support/adapters.js";
import { demoSkill, lookTool, payTool } from "../support/demo-skill.js";
import { startEndpoint } from "../support/endpoint.js";
import { skillFile, tempFolder } from "../support/files.js";
import { runCommand } from "../support/run-command.js";

const tool = (name, parameter, run) => `{ name: "${name}", readOnly: true, run: ${run},
  parameters: { type: "object", properties: { ${parameter}: { type: "string" } }, required: ["${parameter}"] } }`;
const rows = (count) => Array.from({ length: count }, (_, row) => `| E${1000 + row} | ${7000 + row} |`).join("\n");
const skills = [
  tempFolder({
    "weather/SKILL.md": skillFile("weather", "Call forecast."),
    "weather/tools.mjs": `export default [${tool("forecast", "city", '({ city }) => city + " is at 21.5"')}];`,
    "loans/SKILL.md": skillFile("loans", "Find the reader, then list the loans."),
    "loans/tools.mjs": `export default [${tool("find_reader", "name", '() => "Ola has C-88"')},
      ${tool("list_loans", "card", '({ card }) => (card === "C-88" ? "Dune" : { error: "No such card" })')}];`,
    "menu/SKILL.md": skillFile("menu", "Read references/menu.md."),
    "menu/references/menu.md": "Soup costs 4.20.",
    "menu/LICENSE": "A licence.",
    "codes/SKILL.md": skillFile("codes", "Read codes.md."),
    "codes/codes.md": `| Code | PIN |\n${rows(2000)}`,
    "design/SKILL.md": skillFile("design", "Make bold pages."),
    "broken/SKILL.md": skillFile("broken"),
    "broken/tools.mjs": 'throw new Error("No licence key");',
  }),
];

/** The reply to one of the short questions, which must contain `asked` and offer no tool. */
const answer =
  (asked, fields) =>
  ({ text, tools }) => {
    expect([text.includes(asked), tools], text).toEqual([true, []]);
    return JSON.stringify(fields);
  };
const guess = (skill, topic = skill) => answer('"topic"', { topic, skill });
const kind = (value) => answer("Classify a message", { kind: value });
const judge = (skill) => answer("Which skill handles", { skill });
const holdsAnswer = (contains_answer) => answer("Does the data state", { contains_answer });
const mentioned = (value) => answer("Does the message mention", { mentioned: value });
const verdict = (value) => answer("before it runs", { verdict: value });
const namesOf = ({ toolCalls }) => toolCalls.map(({ name }) => name);

describe.each(adapters)("a small model in the $name", ({ start }) => {
  const open = (options) => start({ skills, smallModel: true, ...options });
  const inOslo = [guess("weather"), call("forecast", { city: "Oslo" }), "21.5"];

  test("chooses a skill, which is loaded through the gate and then shown alone", async () => {
    const chat = await open();
    const turn = await chat.say("Is Oslo cold?", ...inOslo);
    expect([turn.loadedSkills, namesOf(turn)]).toEqual([["weather"], ["load_skill", "forecast"]]);
    const { messages, tools, text } = turn.modelCalls.at(-1);
    expect(tools).toEqual(["forecast"]);
    expect(messages.map(({ type }) => type)).toEqual(["system", "human", "ai", "tool"]);
    expect(messages[0].text).toMatch(/^Call forecast\./);
    expect(text).not.toMatch(/loans|load_skill/);
  });

  test("can write files under a skill with no tools, but only when it is asked to", async () => {
    const chat = await open();
    for (const question of ["Which colours suit a bakery?", "How do I change the font of a website?"])
      await chat.say(question, guess("design"), { text: "Like so.", expectTools: [] });
    const write = {
      ...call("write_file", { path: "index.html", content: "<h1>Red</h1>" }),
      expectTools: ["write_file"],
    };
    await chat.say("Create index.html for my bakery", guess("design"), write, verdict("run"), "Done.");
    const edit = call("edit_file", { path: "index.html", old_text: "Red", new_text: "Blue" });
    const turn = await chat.say("Make the heading blue", guess("design"), edit, verdict("run"), "Done.");
    expect(turn.toolCalls).toMatchObject([{ name: "edit_file", ok: true }]);
  });

  test("keeps the skill for a follow-up, and sees none of its tools or calls after a change of subject", async () => {
    const chat = await open();
    await chat.say("Is Oslo cold?", ...inOslo);
    const steps = [
      guess("none", "Bergen"),
      kind("fragment"),
      judge("weather"),
      call("forecast", { city: "Bergen" }),
      "21.5",
    ];
    const followUp = await chat.say("And Bergen?", ...steps);
    expect(namesOf(followUp)).toEqual(["forecast"]);
    expect(followUp.modelCalls[2].text).toContain("handled by weather: Is Oslo cold?");

    const other = await chat.say("What does soup cost?", guess("menu"), { text: "4.20", expectTools: [] });
    expect(other.loadedSkills).toEqual(["weather", "menu"]);
    const { messages, text } = other.modelCalls.at(-1);
    expect(messages.map(({ type }) => type)).toEqual(["system", "human", "ai", "human", "ai", "human"]);
    expect(text).toMatch(/Read skills\/menu\/references\/menu\.md\..*Soup costs 4\.20/s);
    expect(text).not.toContain("A licence");
  });

  test("loads nothing for a general question, and is asked nothing about a thank-you", async () => {
    const chat = await open();
    const steps = [guess("none", "weather"), kind("general"), { text: "Yes.", expectTools: [] }];
    expect((await chat.say("Is weather a noun?", ...steps)).loadedSkills).toEqual([]);
    expect((await chat.say("Thanks!", "You are welcome.")).answer).toBe("You are welcome.");
  });

  test("judges between its guess and what search finds", async () => {
    const steps = [guess("weather", "menu"), kind("specific"), judge("menu"), "4.20"];
    const turn = await (await open()).say("汤多少钱", ...steps);
    expect(turn.loadedSkills).toEqual(["menu"]);
    expect(turn.modelCalls[2].text.match(/^- \w+/gm)).toEqual(["- menu", "- weather"]);
  });

  test("in a large catalog, sees only what search finds for its English words", async () => {
    const others = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`s${n}/SKILL.md`, skillFile(`s${n}`)]));
    const chat = await open({ skills: [...skills, tempFolder(others)], catalogTokens: 100 });
    const turn = await chat.say("汤多少钱", guess("none", "menu"), kind("specific"), judge("menu"), "4.20");
    expect(turn.loadedSkills).toEqual(["menu"]);
    expect(turn.modelCalls.map(({ text }) => text).join()).not.toContain("s17");
  });

  test.each([
    ["/weather", ["forecast"]],
    ["Load the skill Weather", []],
    ["加载技能 weather", []],
  ])("%s loads it with no question and no call", async (message, expectTools) => {
    const turn = await (await open()).say(message, { text: "Which city?", expectTools });
    expect([turn.loadedSkills, turn.answer]).toEqual([["weather"], "Which city?"]);
  });

  test.each([
    ["Load the skill nope", [], /There is no skill "nope"/],
    ["Is it broken?", [guess("broken")], /could not be loaded.*No licence key/],
  ])("%s: the model is told why the load failed, and it is not tried again", async (message, steps, reason) => {
    const turn = await (await open()).say(message, ...steps, "Sorry.");
    expect([turn.loadedSkills, namesOf(turn)]).toEqual([[], ["load_skill"]]);
    expect(turn.modelCalls.at(-1).text).toMatch(reason);
  });

  test("goes on after a look-up, and a call that needs the look-up's result waits for it", async () => {
    const both = {
      calls: [...call("find_reader", { name: "Ola" }).calls, ...call("list_loans", { card: "Ola" }).calls],
    };
    const steps = [both, holdsAnswer(false), call("list_loans", { card: "C-88" }), holdsAnswer(true), "Dune"];
    const turn = await (await open()).say("/loans What has Ola borrowed?", ...steps);
    expect(turn.toolCalls.map(({ result }) => result)).toEqual(["Ola has C-88", "Dune"]);
  });

  test("is moved on to another tool when it repeats a call", async () => {
    const find = call("find_reader", { name: "Ola" });
    const list = { ...call("list_loans", { card: "C-88" }), expectTools: ["list_loans"] };
    const turn = await (await open()).say(
      "/loans What has Ola borrowed?",
      find,
      holdsAnswer(false),
      find,
      list,
      holdsAnswer(true),
      "Dune",
    );
    expect(namesOf(turn)).toEqual(["find_reader", "list_loans"]);
  });

  test("a call with a made-up argument never runs, and a translated one does", async () => {
    const chat = await open();
    const guessed = await chat.say(
      "/weather Is it cold?",
      call("forecast", { city: "Paris" }),
      mentioned(false),
      "Where?",
    );
    expect(guessed.messages.map(({ text }) => text)).toEqual(["/weather Is it cold?", "Where?"]);
    expect(guessed.modelCalls.at(-1).text).toContain("You made up the city. If the request needs it, ask the user");
    const translated = await chat.say(
      "/weather 巴黎冷吗",
      call("forecast", { city: "Paris" }),
      mentioned(true),
      "21.5",
    );
    expect(namesOf(translated)).toEqual(["forecast"]);
  });

  test("an optional argument that is made up is left out, and the model is told the date", async () => {
    const properties = `{ city: { type: "string" }, date: { type: "string" }, unit: { type: "string" }, limit: { type: "number" } }`;
    const demo = demoSkill(
      `{ name: "look", readOnly: true, run: (args) => args, parameters: { type: "object", properties: ${properties} } }`,
    );
    const written = call("look", { city: "Beijing", date: "2001-10-05", unit: "km", limit: 5 });
    const turn = await (await open({ skills: demo.skills })).say(
      "/demo 北京, in km",
      written,
      mentioned(true),
      mentioned(false),
      "好",
    );
    expect(JSON.parse(turn.toolCalls[0].result)).toEqual({ city: "Beijing", unit: "km", limit: 5 });
    expect(turn.modelCalls[0].text).toMatch(new RegExp(`Today is \\w+day ${new Date().getFullYear()}-\\d\\d-\\d\\d`));
  });

  test("is told that a skill of instructions alone may not hold the answer", async () => {
    const chat = await open({ skills: [tempFolder({ "parking/SKILL.md": skillFile("parking") })] });
    const { modelCalls } = await chat.say("/parking What is Ann's number?", "I do not have it.");
    expect(modelCalls[0].messages.at(-1).text).toMatch(/Ann's number.*say that you do not have it/s);
  });

  test("is shown the matching rows of a file that is too long to show", async () => {
    const turn = await (await open()).say("/codes What is the PIN for E2500?", "8500");
    const { text } = turn.modelCalls[0];
    expect(text).toContain("| Code | PIN |\n| E2500 | 8500 |");
    expect(text).not.toContain("E2501");
  });

  test("a change that the user did not ask for is not forced on a pre-approved tool", async () => {
    const demo = demoSkill(payTool, { extra: "allowed-tools: pay" });
    const chat = await open({ skills: demo.skills });
    await chat.say("/demo Do I owe Ann anything?", call("pay", { to: "Ann" }), verdict("stop"), {
      text: "I cannot tell.",
      expectTools: [],
    });
    expect(demo.runs()).toEqual([]);
    await chat.say("/demo Pay Ann", call("pay", { to: "Ann" }), verdict("run"), "Paid.");
    await chat.say("/demo Great, Ann is happy", call("pay", { to: "Ann" }), "Good to hear.");
    expect(demo.runs()).toEqual(["pay Ann"]);
  });

  test("a demanded call still needs approval, and none is demanded after a rejection", async () => {
    const demo = demoSkill(`${payTool}, ${lookTool}`);
    const chat = await open({ skills: demo.skills });
    const { waiting } = await chat.say("/demo Pay Ann", call("pay", { to: "Ann" }), verdict("run"));
    expect(waiting.actionRequests).toMatchObject([{ name: "pay" }]);
    expect((await chat.decide([{ type: "reject" }], "I did not pay.")).answer).toBe("I did not pay.");
    expect(demo.runs()).toEqual([]);
  });

  test("each of several calls is checked, and a double runs once", async () => {
    const calls = ["Oslo", "Beijing", "Oslo", "Paris"].flatMap((city) => call("forecast", { city }).calls);
    const turn = await (await open()).say(
      "/weather in Oslo and 北京",
      { calls },
      mentioned(true),
      mentioned(false),
      "21.5",
    );
    expect(turn.toolCalls.map(({ result }) => result)).toEqual(["Oslo is at 21.5", "Beijing is at 21.5"]);
  });

  test("must answer once it only repeats itself", async () => {
    const again = call("forecast", { city: "Oslo" });
    const turn = await (await open()).say("/weather in Oslo", again, again, { text: "21.5", expectTools: [] });
    expect(namesOf(turn)).toEqual(["forecast"]);
  });

  test("unloads a skill on request, and can name its skills", async () => {
    const chat = await open();
    await chat.say("/weather", "Which city?");
    const turn = await chat.say("Unload the skill weather", { text: "Done.", expectTools: [] });
    expect(turn.loadedSkills).toEqual([]);
    expect(turn.modelCalls[0].text).toMatch(/codes, design, loans, menu, weather.*Unloaded "weather"/s);
  });

  test("a reply that ignores the schema loads nothing", async () => {
    const turn = await (await open()).say("Tell me a story", "Once upon a time", "Once upon a time");
    expect([turn.loadedSkills, turn.answer]).toEqual([[], "Once upon a time"]);
  });
});

test("in createAgent, a structured response cannot take the place of a demanded call", async () => {
  const middleware = skillsMiddleware({ skills, smallModel: true, home: tempFolder() });
  onTestFinished(() => middleware.close());
  const demanded = { ...call("forecast", { city: "Oslo" }), expectTools: ["forecast"] };
  const model = scriptedModel([demanded, ({ tools }) => call(tools.at(-1), { celsius: 21.5 })]);
  const agent = createAgent({
    model,
    middleware: [middleware],
    responseFormat: toolStrategy(z.object({ celsius: z.number() })),
  });
  const { structuredResponse } = await agent.invoke({ messages: [{ role: "user", content: "/weather in Oslo" }] });
  expect(structuredResponse).toEqual({ celsius: 21.5 });
});

describe("a small model in a thread that it did not begin", () => {
  async function open(steps) {
    const model = scriptedModel(steps);
    const agent = await createSkillAgent({ skills, model, smallModel: true, home: tempFolder() });
    onTestFinished(() => agent.close());
    return { model, agent };
  }

  test("goes on with the skill that is already loaded", async () => {
    const { model, agent } = await open([{ text: "Which city?", expectTools: ["forecast"] }]);
    await agent.invoke({ messages: [{ role: "user", content: "continue" }], loadedSkills: ["weather"] });
    expect(model.calls[0].text).toContain("Call forecast.");
  });

  test("can read an attached file that the skill's tools do not take", async () => {
    const read = { ...call("read_file", { path: "cities.txt" }), expectTools: ["forecast", "read_file"] };
    const { agent } = await open([read, call("forecast", { city: "Oslo" }), "21.5"]);
    const files = [join(tempFolder({ "cities.txt": "Oslo" }), "cities.txt")];
    const turn = await runTurn(agent, { thread: "t", prompt: "/weather for these", files });
    expect(turn.toolCalls).toEqual([
      { name: "read_file", ok: true },
      { name: "forecast", ok: true },
    ]);
  });
});

describe("a small model behind a server", () => {
  const replies = ['{"topic": "weather", "skill": "weather"}', call("forecast", { city: "Oslo" }), "It is 21.5."];
  async function serve(given = replies) {
    const endpoint = await startEndpoint(given, { takesToolChoice: true });
    onTestFinished(endpoint.close);
    return endpoint;
  }

  test("needs one variable, and gets a JSON schema and then a demand for a call", async () => {
    const { env, requests } = await serve();
    const { stdout } = await runCommand(["run", "Is Oslo cold?", "--skills", skills[0]], {
      env: { ...env, SKILLGATE_SMALL_MODEL: "true" },
    });
    expect(stdout).toBe("It is 21.5.\n");
    expect(requests[0].response_format.json_schema.schema.properties.skill.enum).toContain("weather");
    expect(requests.map(({ tool_choice }) => tool_choice)).toEqual([undefined, "required", undefined]);
  });

  test("streams only its answer", async () => {
    const { ChatOpenAI } = await import("@langchain/openai");
    const model = new ChatOpenAI({ model: "small", apiKey: "none", configuration: { baseURL: (await serve()).url } });
    const agent = await createSkillAgent({ skills, model, smallModel: true, home: tempFolder() });
    onTestFinished(() => agent.close());
    const pieces = [];
    await runTurn(agent, { thread: "t", prompt: "Is Oslo cold?", onText: (text) => pieces.push(text) });
    expect(pieces).toEqual(["It is 21", ".5."]);
  });

  test("records evals that replay with no model", async () => {
    const cases = {
      evals: [{ id: "one", prompt: "Look at the demo", expect_tools: ["look"], answer_contains: ["seen"] }],
    };
    const { folder } = demoSkill(lookTool, { files: { "demo/evals/evals.json": cases } });
    const { env } = await serve(['{"topic": "demo", "skill": "demo"}', call("look"), "It was seen."]);
    for (const mode of ["--record", "--replay"]) {
      const { status, stdout } = await runCommand(["eval", "demo", mode, "--skills", join(folder)], {
        env: { ...env, SKILLGATE_SMALL_MODEL: "1" },
      });
      expect(status, stdout).toBe(0);
    }
  });

  test("a value that is neither true nor false is refused", async () => {
    const { status, stderr } = await runCommand(["list"], { env: { SKILLGATE_SMALL_MODEL: "tiny" } });
    expect([status, stderr]).toEqual([2, expect.stringContaining("SKILLGATE_SMALL_MODEL must be true or false")]);
  });
});
