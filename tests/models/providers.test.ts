import { tool } from "@langchain/core/tools";
import { MemorySaver } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { adapters } from "../support/adapters.js";
import { cli } from "../support/cli.js";
import { demoSkill, lookTool } from "../support/demo-skill.js";
import { startEndpoint } from "../support/endpoint.js";
import { skillFile, tempFolder } from "../support/files.js";
import { refusalOf } from "../support/provider-rules.js";

const apiKey = "sk-0123456789abcdef";
const object = (properties, rest) => ({ type: "object", properties, ...rest });
const call = (name, args, id) => ({ calls: [{ name, args, id }] });
const load = (name) => call("load_skill", { name });
const weather = (city, id) => ({ name: "weather", args: { city }, id });
const failure = (status, error, headers) => ({ status, headers, body: { error } });
const busy = (status, wait = "0") => failure(status, { message: "Busy." }, { "retry-after": wait });
const results = (body) => body.messages.filter(({ role }) => role === "tool").map(({ content }) => content);
const toolNames = (body) => body.tools.map((entry) => entry.function.name);
const nameOf = (body, description) =>
  body.tools.find((entry) => entry.function.description === description).function.name;

async function provider(replies) {
  const endpoint = await startEndpoint(replies);
  onTestFinished(async () => {
    await endpoint.close();
    expect(endpoint.refusals).toEqual([]);
  });
  return { ...endpoint, model: new ChatOpenAI({ model: "m", apiKey, configuration: { baseURL: endpoint.url } }) };
}

/** One skill for each entry, with tools of these names. A tool's description and result are `skill/name`. */
function skillsWith(tools) {
  const files = Object.entries(tools).flatMap(([skill, names]) => [
    [`${skill}/SKILL.md`, skillFile(skill)],
    [
      `${skill}/tools.mjs`,
      `export default ${JSON.stringify(names)}.map((name) =>
        ({ name, description: "${skill}/" + name, readOnly: true, run: () => "${skill}/" + name }));`,
    ],
  ]);
  return [tempFolder(Object.fromEntries(files))];
}

const node = object({ name: { type: "string" }, children: { type: "array", items: { $ref: "#/$defs/node" } } });
// A field's schema, a value that meets it, and one that does not.
const awkwardFields = {
  reference: [{ $ref: "#/$defs/code" }, "PEK", "pek"],
  recursive: [{ $ref: "#/$defs/node" }, { children: [{ children: [{ name: "a" }] }] }, { children: [{ name: [] }] }],
  union: [{ type: ["string", "number", "null"] }, 3, {}],
  typeBesideAnyOf: [{ type: "string", anyOf: [{ const: "a" }, { const: "b" }] }, "b", "c"],
  oneOf: [{ oneOf: [{ type: "array" }, { $ref: "#/$defs/code" }] }, "PEK", {}],
  allOf: [{ allOf: [{ $ref: "#/$defs/node" }, { required: ["name"] }] }, { name: "a" }, {}],
  bareArray: [{ type: "array" }, [1, {}], {}],
  nestedBareArray: [{ type: "array", items: { type: ["array", "null"] } }, [[1], null], [{}]],
  tuple: [{ type: "array", prefixItems: [{ type: "number" }, { type: "string" }] }, [1, "a"], [{}, "a"]],
  map: [{ type: "object", additionalProperties: { $ref: "#/$defs/code" } }, { a: "PEK" }, { a: "x" }],
  unanchored: [{ type: "string", pattern: "\\d+" }, "a1", "a"],
  unicodeClass: [{ type: "string", pattern: "^\\p{L}+$" }, "北京", "1"],
  long: [object({ text: { type: "string", maxLength: 2000 } }), { text: "a" }, { text: "a".repeat(2001) }],
  keywordNames: [object({ $ref: { type: "string" }, pattern: { type: "array" } }), { pattern: [] }, { pattern: {} }],
};
const awkwardSchema = object(
  Object.fromEntries(Object.entries(awkwardFields).map(([name, [field]]) => [name, field])),
  {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    $defs: { node, code: { type: "string", pattern: "^[A-Z]{3}$" } },
  },
);

const ways = adapters.flatMap((adapter) => [true, false].map((streamed) => ({ ...adapter, streamed })));

const noSkills = [tempFolder()];

/** An agent with the host's tool `weather`. `ran` has the arguments of each run. */
async function talkThrough(
  { create, streamed },
  replies,
  { schema = object({ city: { type: "string" } }), ...options } = {},
) {
  const endpoint = await provider(replies);
  const [ran, notices] = [[], []];
  const run = (args) => `${ran.push(args) && args.city}: 晴`;
  const agent = await create({
    skills: noSkills,
    tools: [tool(run, { name: "weather", description: "Weather.", schema })],
    model: endpoint.model,
    checkpointer: new MemorySaver(),
    onEvent: (event) => event.message && notices.push(event.message),
    ...options,
  });
  async function say(messages = "天气？", signal) {
    const streamMode = streamed ? ["values", "messages"] : ["values"];
    const stream = await agent.stream({ messages }, { configurable: { thread_id: "t" }, streamMode, signal });
    let state = {};
    for await (const [mode, chunk] of stream) if (mode === "values") state = chunk;
    expect(Boolean(endpoint.requests[0].stream)).toBe(streamed);
    return { ...state, answer: state.messages.at(-1).text };
  }
  return { ...endpoint, say, ran, notices };
}

describe.each(ways)("$name, streamed: $streamed", (way) => {
  const talk = (...args) => talkThrough(way, ...args);

  test("reasoning and signatures go back unchanged, in this turn and the next", async () => {
    const thought = { reasoning: " 先查北京，\n再查上海 🌦 ", signature: "c2ln+/==" };
    const { say, requests } = await talk([
      { ...thought, text: "稍等", calls: [weather("北京", "call_0"), weather("上海")] },
      { reasoning: "再查", signature: "b3RoZXI=", calls: [weather("广州", "call_0")] },
      { reasoning: "好了", text: "都晴" },
      "不客气",
    ]);
    expect([(await say()).answer, (await say("谢谢")).answer]).toEqual(["都晴", "不客气"]);
    const replayed = requests[3].messages.filter((message) => message.tool_calls);
    expect(replayed.map((message) => [message.reasoning_content, message.tool_calls[0].extra_content.google])).toEqual([
      [thought.reasoning, { thought_signature: thought.signature }],
      ["再查", { thought_signature: "b3RoZXI=" }],
    ]);
  });

  test("arguments that are cut off or no object do not run, while a sound call beside them does", async () => {
    const broken = ['{"city": "北', '{"city": "北京"', "{", "[]", "null", "city=北京", '{"city":"a"}{"city":"b"}'];
    const calls = [weather("上海"), ...broken.map((args) => ({ name: "weather", args }))];
    const { say, requests, ran } = await talk([{ calls, finishReason: "length" }, { calls: [calls[1]] }, "好", "再见"]);
    expect([(await say()).answer, (await say()).answer]).toEqual(["好", "再见"]);
    expect(ran).toEqual([{ city: "上海" }]);
    expect(results(requests[3])).toEqual(["上海: 晴", ...Array(8).fill(expect.stringMatching(/^Error.*JSON/s))]);
  });

  const pair = [weather("北京"), weather("上海")];
  test.each([
    ["repeated call ids", { calls: pair.map((one) => ({ ...one, id: "call_0" })) }],
    ["no call ids", { calls: pair.map((one) => ({ ...one, id: null })) }],
    ["empty call ids", { calls: pair.map((one) => ({ ...one, id: "" })) }],
    ["no call ids and no index", { calls: pair.map((one) => ({ ...one, id: null })), omit: ["index"] }],
    ["one completion id for all", { calls: pair, id: "chatcmpl-1" }],
    ["no role", { calls: pair, omit: ["role"] }],
    ["no index", { calls: pair, omit: ["index"] }],
    ["no type", { calls: pair, omit: ["type"] }],
    ["no finish_reason", { calls: pair, omit: ["finish_reason"] }],
    ["calls that finish with stop", { calls: pair, finishReason: "stop" }],
  ])("replies with %s reach their tools, and nothing is lost", async (_name, reply) => {
    const { say, requests } = await talk([reply, reply, { ...reply, calls: [], text: "好" }]);
    const { answer, messages } = await say();
    expect([answer, messages.length]).toEqual(["好", 8]);
    expect(results(requests[2])).toEqual(["北京: 晴", "上海: 晴", "北京: 晴", "上海: 晴"]);
  });

  test("empty arguments mean none, and a made-up name leaves the history acceptable", async () => {
    const { say, ran, requests } = await talk([call("weather", ""), call("functions.天气"), call(""), "好"]);
    expect([(await say()).answer, ran]).toEqual(["好", [{}]]);
    expect(results(requests[3]).slice(1)).toEqual(Array(2).fill(expect.stringMatching(/^Error/)));
  });

  test("an empty reply is retried once, and the thread goes on after two", async () => {
    const skills = [tempFolder({ "demo/SKILL.md": skillFile("demo") })];
    const { say, requests } = await talk([load("demo"), "", "好", " \n", { reasoning: "嗯" }, "再见"], { skills });
    expect((await say()).answer).toBe("好");
    expect([(await say()).answer, requests.length]).toEqual([expect.stringContaining("empty reply"), 5]);
    expect((await say()).answer).toBe("再见");
  });

  test("awkward and clashing names stay the same and reach the right tool", async () => {
    const long = "x".repeat(71);
    const tools = { one: ["a.b", "a_b", `${long}1`, `${long}2`, "12306", "查询", "same"], two: ["same", "weather"] };
    const all = Object.entries(tools).flatMap(([skill, names]) => names.map((name) => `${skill}/${name}`));
    const callAll = (body) => ({ calls: all.map((description) => ({ name: nameOf(body, description) })) });
    const reply = (body, index) => (index === 2 ? callAll(body) : ([load("one"), load("two")][index] ?? "好"));
    const { say, requests } = await talk(reply, { skills: skillsWith(tools) });
    await say();
    expect(results(requests[3]).slice(2)).toEqual(all);
    expect(nameOf(requests[3], "one/same")).toBe(nameOf(requests[1], "one/same"));
    expect(requests[3].tools).toEqual(requests[2].tools);
  });

  test("a schema is simplified for the provider, and arguments are checked against the original", async () => {
    const argsAt = (place) => Object.entries(awkwardFields).map(([name, field]) => ({ [name]: field[place] }));
    const calls = [...argsAt(1), ...argsAt(2)].map((args) => ({ name: "weather", args }));
    const { say, ran, requests } = await talk([{ calls }, "好"], { schema: awkwardSchema });
    await say();
    expect(Object.assign({}, ...ran)).toEqual(Object.assign({}, ...argsAt(1)));
    expect(ran).toHaveLength(argsAt(1).length);
    expect(Object.keys(requests[0].tools[0].function.parameters.properties)).toEqual(Object.keys(awkwardFields));
  });

  test("a pattern is told in words, and a type that does not exist is left out", async () => {
    const schema = object({ code: { type: "string", pattern: "\\d+" }, value: { type: "any" } });
    const { say, requests } = await talk(["好"], { schema });
    await say();
    const { code, value } = requests[0].tools[0].function.parameters.properties;
    expect([code.description, value]).toEqual([expect.stringContaining("\\d+"), {}]);
  });

  test("past 128 tools the least recently used skill goes, and an oversized one is refused", async () => {
    const names = (prefix, length) => Array.from({ length }, (_, index) => prefix + index);
    const skills = skillsWith({ a: names("a", 50), b: names("b", 50), c: names("c", 50), huge: names("h", 129) });
    const { say, requests } = await talk([load("a"), load("b"), call("a0"), load("c"), load("huge"), "好"], { skills });
    expect((await say()).loadedSkills).toEqual(["a", "c"]);
    expect(toolNames(requests[5]).filter((name) => /^.0$/.test(name))).toEqual(["a0", "c0"]);
    expect(results(requests[5]).slice(3)).toEqual([
      expect.stringMatching(/unloaded.*\bb\b|\bb\b.*unloaded/is),
      expect.stringMatching(/^Error.*129/s),
    ]);
  });

  test("the most retries that can be set leave no listeners for Node to warn of", async () => {
    const warn = vi.spyOn(process, "emitWarning");
    onTestFinished(() => warn.mockRestore());
    const { say } = await talk([...Array(10).fill(busy(503)), "好"], { modelRetries: 10 });
    expect((await say("天气？", new AbortController().signal)).answer).toBe("好");
    expect(warn.mock.calls).toEqual([]);
  });

  test("the fallback comes after the retries and gets the tools; the next call tries the first model again", async () => {
    const fallback = await provider([{ calls: [weather("北京")], reasoning: "查" }]);
    const { say, ran } = await talk([...Array(4).fill(busy(503)), "好"], { fallbackModel: fallback.model });
    expect([(await say()).answer, ran.length, toolNames(fallback.requests[0])]).toEqual(["好", 1, ["weather"]]);
  });

  test("when all retries fail the turn fails, a cancel ends a wait, and the thread goes on", async () => {
    const { say, notices } = await talk([busy(500), busy(500), busy(429, "100"), "好"], { modelRetries: 1 });
    await expect(say()).rejects.toThrow(/failed 2.*Busy/);
    const cancel = new AbortController();
    const waiting = say("再试", cancel.signal);
    await vi.waitFor(() => expect(notices.at(-1)).toContain("100"), { timeout: 10_000 });
    cancel.abort();
    await expect(waiting).rejects.toThrow();
    expect((await say()).answer).toBe("好");
  });

  test("a bad key or an empty balance is one line, with no retry, no fallback and no key", async () => {
    const cases = [
      [failure(401, { message: `Incorrect API key provided:\n${apiKey}` }), /OPENAI_API_KEY/],
      [{ status: 400, body: [{ error: { message: "API key not valid." } }] }, /OPENAI_API_KEY/],
      [failure(402, { message: "Insufficient Balance" }), /Top it up/],
      [failure(429, { code: "1113", message: "余额不足或无可用资源包,请充值。" }), /Top it up/],
      [failure(429, { type: "exceeded_current_quota_error", message: "Your account is suspended" }), /Top it up/],
      [failure(429, { code: "insufficient_quota", message: "Check your plan" }, { "retry-after": "1" }), /Top it up/],
      [failure(400, { code: "Arrearage", message: "Access denied" }), /Top it up/],
      [{ error: { code: "1113", message: "余额不足" } }, /Top it up/],
      [failure(404, { message: `No model m for ${apiKey}` }), /No model m/],
    ];
    const fallback = await provider([]);
    const { say, requests } = await talk(
      cases.map(([reply]) => reply),
      { fallbackModel: fallback.model },
    );
    for (const [, advice] of cases) {
      const { message } = await say().catch((error) => error);
      expect(message).toMatch(advice);
      expect(message).not.toMatch(new RegExp(`\n|${apiKey}`));
    }
    expect([requests.length, fallback.requests.length]).toEqual([cases.length, 0]);
  });

  test.each(["content_filter", "sensitive"])("half an answer that ends with %s is an error", async (finishReason) => {
    const { say } = await talk([{ text: "半", finishReason }]);
    await expect(say()).rejects.toThrow(/content filter/);
  });

  test("each provider's words for too long a request lead to a summary", async () => {
    const refusals = [
      "This model's maximum context length is 4096 tokens. You requested 5000 (4000 in the messages, 1000 in the tools).",
      "Range of input length should be [1, 30720]",
      "Prompt exceeds max length",
      "Invalid request: Your request exceeded model token limit: 8192",
      "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
      "request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it",
    ];
    for (const message of refusals) {
      const { say, requests } = await talk(["好", failure(400, { message }), "摘要", "再见"]);
      await say("长".repeat(3000));
      expect((await say()).answer).toBe("再见");
      expect(JSON.stringify(requests[3])).toContain("摘要");
    }
  });

  test("an honest task of 40 steps finishes, and an endless one is stopped by 100 model calls", async () => {
    const reply = (_body, index) => (index === 40 ? "完成" : { calls: [weather(`城${index}`)] });
    // The default limit takes seconds to reach, so half of the runs set a lower one.
    const maxModelCalls = way.streamed ? 41 : undefined;
    const { say, requests } = await talk(reply, { maxModelCalls });
    expect((await say()).answer).toBe("完成");
    expect((await say()).answer).toMatch(/^Stopped/);
    expect(requests.length).toBe(41 + (maxModelCalls ?? 100));
  });
});

// These tests mostly wait, so each runs through all adapters, streamed and not, at the same time.
describe("waiting for a provider", () => {
  const inEveryWay = (run) => Promise.all(ways.map((way) => run((...args) => talkThrough(way, ...args))));

  test("429 and 5xx are retried, no sooner than Retry-After says in seconds or as a date", () =>
    inEveryWay(async (talk) => {
      const date = () => new Date(Math.ceil(Date.now() / 1000) * 1000 + 100).toUTCString();
      const [times, dates] = [[], []];
      const { say } = await talk((_body, index) => {
        times.push(Date.now());
        dates.push(date());
        return [busy(429, "0.8"), busy(503, dates[index]), busy(500), "好"][index];
      });
      expect((await say()).answer).toBe("好");
      expect(times[1] - times[0]).toBeGreaterThanOrEqual(790);
      expect(times[2]).toBeGreaterThanOrEqual(Date.parse(dates[1]) - 10);
    }));

  test("a broken reply is asked for again, and its call runs once", () =>
    inEveryWay(async (talk) => {
      const { say, ran } = await talk([
        { calls: [weather("北京")], fault: "break" },
        { calls: [weather("上海")] },
        "好",
      ]);
      expect([(await say()).messages.length, ran]).toEqual([4, [{ city: "上海" }]]);
    }));

  test.each([
    ["429 with no hint", failure(429, { message: "Too many requests" })],
    ["a limit of tokens a minute", failure(429, { message: "Request too long for the token limit per minute" })],
    ["Gemini's limit", failure(429, { message: "You exceeded your current quota. Please retry in 3s." })],
    ["a Retry-After of an hour", busy(429, "3600")],
    ["a gateway's page", { status: 502, body: "<html>\nBad Gateway</html>" }],
    ["a gateway that waited too long", { status: 504, body: "The upstream took too long" }],
    ["a reply that breaks", { text: "半", fault: "break" }],
    ["a reply that ends early", { text: "半", fault: "end" }],
    ["a reply that stalls", { text: "半", fault: "stall" }, { modelStallSeconds: 0.2, modelTimeoutSeconds: 1 }],
    ["a reply that the provider broke off", { text: "半", finishReason: "insufficient_system_resource" }],
    ["silence", { fault: "silence" }, { modelTimeoutSeconds: 1 }],
    ["an error inside a 200", { text: "半", error: { message: "Overloaded", type: "server_error" } }],
  ])("after %s, the fallback model answers", (_name, reply, settings) =>
    inEveryWay(async (talk) => {
      const fallback = await provider(["备用"]);
      const { say, requests } = await talk([reply], { fallbackModel: fallback.model, modelRetries: 0, ...settings });
      const { messages } = await say();
      expect([messages.map(({ text }) => text), requests.length]).toEqual([["天气？", "备用"], 1]);
    }),
  );
});

describe("the command", () => {
  const run = (endpoint, skills, ...args) => cli(["run", ...args, "--skills", skills], { env: endpoint.env });

  test("sends reasoning and signatures back after a restart", async () => {
    const { folder } = demoSkill([lookTool]);
    const endpoint = await provider([{ ...call("look"), reasoning: "看一看", signature: "c2ln" }, "好", "再见"]);
    await run(endpoint, folder, "/demo", "--thread", "restart");
    expect((await run(endpoint, folder, "谢谢", "--thread", "restart")).stdout).toBe("再见\n");
    expect(endpoint.requests[2].messages[2]).toMatchObject({
      reasoning_content: "看一看",
      tool_calls: [{ extra_content: { google: { thought_signature: "c2ln" } } }],
    });
  });

  test.each([
    [failure(401, { message: "Incorrect API key: stand-in-key" }), "OPENAI_API_KEY"],
    [failure(429, { message: "余额不足" }), "Top it up"],
  ])("prints one line and exits 1 on $status", async (reply, advice) => {
    const endpoint = await provider([reply]);
    const { status, stdout, stderr } = await run(endpoint, tempFolder(), "hi");
    expect([status, stdout, stderr.trim().split("\n")]).toEqual([1, "", [expect.stringContaining(advice)]]);
    expect([stderr.includes("stand-in-key"), endpoint.requests.length]).toEqual([false, 1]);
  });

  test("turns to SKILLGATE_FALLBACK_MODEL", async () => {
    const endpoint = await provider(({ model }) => (model === "spare" ? "备用" : busy(503)));
    const env = { ...endpoint.env, SKILLGATE_FALLBACK_MODEL: "spare" };
    expect(await run({ env }, tempFolder(), "hi")).toMatchObject({ status: 0, stdout: "备用\n" });
  });

  test("gives the key to a fallback at the same address however that ends, and names an unset variable", async () => {
    const endpoint = await provider(({ model }, _index, headers) =>
      model === "spare" ? String(headers.authorization === "Bearer stand-in-key") : busy(503),
    );
    const runWith = (fallback) => {
      const settings = { modelRetries: 0, fallbackModel: { model: "spare", ...fallback } };
      const env = { ...endpoint.env, SKILLGATE_HOME: tempFolder({ "skillgate.yaml": settings }) };
      return run({ env }, tempFolder(), "hi");
    };
    expect(await runWith({ baseUrl: `${endpoint.url}/` })).toMatchObject({ status: 0, stdout: "true\n" });
    const unset = await runWith({ apiKeyVariable: "SPARE_KEY" });
    expect(unset).toMatchObject({ status: 1, stderr: expect.stringContaining("SPARE_KEY is not set") });
  });

  test("keeps the first key from a fallback elsewhere, and exits 1 when that loops past maxModelCalls", async () => {
    const keys = new Set();
    const first = await provider(() => busy(503));
    const spare = await provider((_body, _index, headers) => keys.add(headers.authorization) && call("nothing"));
    const settings = { modelRetries: 0, maxModelCalls: 2, fallbackModel: { model: "spare", baseUrl: spare.url } };
    const cwd = tempFolder({ "skillgate.yaml": settings });
    await cli(["trust", "skillgate.yaml"], { cwd });
    const { status, stdout } = await cli(["run", "hi", "--skills", tempFolder()], { cwd, env: first.env });
    expect([status, stdout, [...keys]]).toEqual([1, expect.stringContaining("Stopped after 2"), ["Bearer none"]]);
  });
});

describe("the stand-in", () => {
  const user = { role: "user", content: "hi" };
  const asks = (args = "{}") => ({
    role: "assistant",
    tool_calls: [{ id: "1", function: { name: "a", arguments: args } }],
  });
  const result = { role: "tool", tool_call_id: "1", content: "ok" };
  const named = (name, parameters = object({})) => ({ function: { name, parameters } });

  test.each([
    [/is invalid/, { tools: [named("1a")] }],
    [/1 to 128/, { tools: Array(129).fill(named("a")) }],
    [/\$schema/, { tools: [named("a", awkwardSchema)] }],
    [/needs items/, { tools: [named("a", object({ list: { type: "array" } }))] }],
    [/tool_choice/, { tool_choice: "required" }],
    [/come first/, { messages: [user, { role: "system", content: "late" }] }],
    [/not be empty/, { messages: [user, { role: "assistant", content: "" }, user] }],
    [/no result/, { messages: [user, asks(), user] }],
    [/no open call/, { messages: [user, asks(), result, result] }],
    [/must be text/, { messages: [user, asks(), { ...result, content: [{ type: "image_url" }] }] }],
    [/JSON object/, { messages: [user, asks("{"), result] }],
    [/reasoning_content/, { messages: [user, asks(), result] }],
    [/thought_signature/, { messages: [user, { ...asks(), reasoning_content: "r" }, result] }],
  ])("refuses with %s", (reason, body) => {
    const issued = new Map([["1", [{ reasoning: "r", signature: "s" }]]]);
    expect(refusalOf({ messages: [user], ...body }, issued)).toMatch(reason);
  });
});
