import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { MemorySaver } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import fc from "fast-check";
import { createSkillAgent } from "skillgate";
import { scriptedModel } from "skillgate/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { readText, TextStream } from "../../src/models/reply-text.js";
import { startEndpoint } from "../support/endpoint.js";
import { skillFile, tempFolder } from "../support/files.js";
import { runCommand } from "../support/run-command.js";

const skills = [tempFolder()];
const schema = {
  type: "object",
  properties: {
    city: { type: "string" },
    limit: { type: "integer" },
    price: { type: "number" },
    id: { type: "string" },
    tags: { type: "array", items: { type: "string" } },
    filter: { anyOf: [{ $ref: "#/$defs/filter" }, { type: "null" }] },
    either: { type: ["string", "number"] },
  },
  $defs: { filter: { type: "object", properties: { isOpen: { type: "boolean" }, top: { type: "integer" } } } },
};
const look = (args = { city: "Oslo" }, id = undefined) => ({ calls: [{ name: "look", args, id }] });
const assistants = (body) => body.messages.filter(({ role }) => role === "assistant");
const busy = { status: 503 };

/** With `host`, the model believes that it talks to that host. Its requests still go to the stand-in. */
async function provider(replies, { host, model = "m", rules } = {}) {
  const endpoint = await startEndpoint(replies, { provider: rules });
  onTestFinished(endpoint.close);
  const baseURL = host ? `https://${host}/v1` : endpoint.url;
  const configuration = { baseURL, fetch: (url, init) => fetch(String(url).replace(baseURL, endpoint.url), init) };
  return { ...endpoint, model: new ChatOpenAI({ model, apiKey: "key", configuration }) };
}

async function talk(streamed, { model }, options = {}) {
  const [ran, notices] = [[], []];
  const agent = await createSkillAgent({
    skills,
    model,
    tools: [tool((args) => `result ${ran.push(args)}`, { name: "look", description: "Looks.", schema })],
    checkpointer: new MemorySaver(),
    onEvent: (event) => event.message && notices.push(event.message),
    modelRetries: 0,
    ...options,
  });
  onTestFinished(() => agent.close());
  async function say(content = "Hi.", signal = undefined) {
    const streamMode = streamed ? ["values", "messages"] : ["values"];
    const config = { configurable: { thread_id: "t" }, streamMode, signal };
    let [messages, shown] = [[], ""];
    for await (const [mode, chunk] of await agent.stream({ messages: [{ role: "user", content }] }, config)) {
      if (mode === "values") messages = chunk.messages;
      else if (chunk[0].type === "ai") shown += chunk[0].text;
    }
    return { messages, shown, answer: messages.at(-1).text };
  }
  return { say, ran, notices };
}

describe.each([true, false])("streamed: %s", (streamed) => {
  test("reasoning goes back on every reply, in the field that it came in", async () => {
    const thought = { reasoning: "two" };
    const endpoint = await provider([
      { text: "A", reasoning: "one" },
      { text: "B", deltas: [thought], message: thought },
      "C",
    ]);
    const { say } = await talk(streamed, endpoint);
    for (let turn = 0; turn < 3; turn++) await say();
    expect(assistants(endpoint.requests[2])).toEqual([
      { role: "assistant", content: "A", reasoning_content: "one" },
      { role: "assistant", content: "B", reasoning: "two" },
    ]);
  });

  test("reasoning_details go back whole to their provider, and not to another", async () => {
    const text = { type: "reasoning.text", index: 0 };
    const encrypted = { type: "reasoning.encrypted", index: 0, data: "xyz" };
    const details = [{ ...text, text: "Let me look.", signature: "sig" }, encrypted];
    const pieces = [{ ...text, text: "Let me " }, { ...text, text: "look." }, { ...text, signature: "sig" }, encrypted];
    const deltas = pieces.map((piece) => ({ reasoning_details: [piece] }));
    const first = await provider([{ ...look(), deltas, message: { reasoning_details: details } }, busy]);
    const other = await provider(["Done."]);
    await (await talk(streamed, first, { fallbackModel: other.model })).say();
    expect(assistants(first.requests[1])[0].reasoning_details).toEqual(details);
    expect(JSON.stringify(other.requests)).not.toContain("reasoning");
  });

  describe.each([
    ["mistral", "api.mistral.ai", "mistral-large-latest"],
    ["deepseek", "api.deepseek.com", "deepseek-flash"],
    ["gemini", "generativelanguage.googleapis.com", "gemini-3-flash"],
    ["dashscope", "dashscope.aliyuncs.com", "qwen3-32b"],
    ["openai", "api.openai.com", "gpt-4.1"],
  ])("the fallback is %s", (rules, host, model) => {
    test.each([
      ["at its own address, it refuses nothing", { host, model }],
      ["behind a gateway, it refuses only until its quirks are learned", {}],
    ])("%s", async (_name, place) => {
      const id = `functions.look:${"0".repeat(40)}`;
      const first = await provider((_body, index) => (index < 2 ? { ...look({}, id), reasoning: "Hm." } : busy));
      const fallback = await provider([{ status: 400 }, look(undefined, "abcdef123"), "Done.", "Bye."], {
        rules,
        ...place,
      });
      const { say, ran } = await talk(streamed, first, { fallbackModel: fallback.model });
      await expect(say()).rejects.toThrow(/refused/);
      const { answer, messages } = await say();
      expect([answer, ran, messages[1].tool_calls[0].id]).toEqual(["Done.", [{}, {}, { city: "Oslo" }], id]);
      expect(messages.at(-1).usage_metadata.output_tokens).toBe(20);
      const refused = place.host ? 0 : fallback.refusals.length;
      expect([(await say()).answer, fallback.refusals.length]).toEqual(["Bye.", refused]);
    });
  });

  const blocks = [
    { type: "thinking", thinking: [{ type: "text", text: "Hm." }] },
    { type: "text", text: "Sunny." },
  ];
  test.each([
    ["between tags", { text: "\n<think>Hm.</think>\n\nSunny." }],
    ["as blocks", { deltas: blocks.map((block) => ({ content: [block] })), message: { content: blocks } }],
  ])("reasoning %s is neither shown nor stored as the answer", async (_name, reply) => {
    const { answer, shown, messages } = await (await talk(streamed, await provider([reply]))).say();
    expect([answer, shown]).toEqual(["Sunny.", streamed ? "Sunny." : ""]);
    expect(messages.at(-1).additional_kwargs.reasoning_content).toBe("Hm.");
  });

  test.each([
    '<tool_call>\n{"name": "look", "arguments": {"limit": 5}}\n</tool_call>',
    '<think>Hm.</think><tool_call>{"name": "look", "arguments": "{\\"limit\\": 5}"}',
    "<tool_call>\n<function=look>\n<parameter=limit>\n5\n</parameter>\n</function>\n</tool_call>",
    '<function=look>{"limit": 5}</function>',
    "<tool_call>look\n<arg_key>limit</arg_key>\n<arg_value>5</arg_value>\n</tool_call>",
    '<minimax:tool_call><invoke name="look"><parameter name="limit">5</parameter></invoke></minimax:tool_call>',
    '<|tool_calls_section_begin|><|tool_call_begin|>functions.look:0<|tool_call_argument_begin|>{"limit": 5}<|tool_call_end|><|tool_calls_section_end|>',
    '[TOOL_CALLS]look[ARGS]{"limit": 5}',
    '{"name": "look", "parameters": {"limit": 5}}',
  ])("a call written as %j runs, and is not shown", async (text) => {
    const { say, ran } = await talk(streamed, await provider([text, "Done."]));
    const { shown, messages } = await say();
    expect([ran, messages[1].text, shown]).toEqual([[{ limit: 5 }], "", streamed ? "Done." : ""]);
  });

  test.each([
    'Like this:\n```\n<tool_call>{"name": "look", "arguments": {}}</tool_call>\n```',
    '<tool_call>{"name": "look", "arguments": {}}</tool_call> is how a call looks.',
    '{"name": "Ann", "parameters": {}}',
    "Write `<think>` and `</think>` around it. 1 <",
  ])("%j stays an answer", async (text) => {
    const { say, ran } = await talk(streamed, await provider([text]));
    const { answer, shown } = await say();
    expect([answer, shown, ran]).toEqual([text, streamed ? text : "", []]);
  });

  test("arguments that are encoded twice, and names with call syntax in them, reach the tool", async () => {
    const calls = ["functions.look", "look<|channel|>commentary"].map((name) => ({ name, args: '"{\\"limit\\": 5}"' }));
    const { say, ran } = await talk(streamed, await provider([{ calls }, "Done."]));
    await say();
    expect(ran).toEqual([{ limit: 5 }, { limit: 5 }]);
  });

  test("a long number is exact, or its call is refused", async () => {
    const calls = ["id", "limit", "price", "either"].map((key) => ({
      name: "look",
      args: `{"${key}": 1234567890123456789}`,
    }));
    calls.push({ name: "look", args: '{"price": 3.14159265358979323846, "limit": 9007199254740991, "either": 6e23}' });
    const { say, ran } = await talk(streamed, await provider([{ calls }, "Done."]));
    const { messages } = await say();
    expect(ran).toEqual([
      { id: "1234567890123456789" },
      { either: "1234567890123456789" },
      { price: Math.PI, limit: Number.MAX_SAFE_INTEGER, either: 6e23 },
    ]);
    expect([messages[3].text, messages[4].text]).toEqual(Array(2).fill(expect.stringContaining("too many digits")));
  });
});

describe("streams", () => {
  const piece = (args, fields) => ({ tool_calls: [{ index: 0, function: { arguments: args }, ...fields }] });
  const named = (args, id = "call_1", name = "look") => piece(args, { id, function: { name, arguments: args } });
  test.each([
    ["open with {}", [named("{}"), piece('{"city":'), piece('"Oslo"}')]],
    ["end with {}", [named('{"city":"Oslo"}'), piece("{}")]],
    ["resend their start", [named('{"ci'), piece('{"city":"O'), piece('{"city":"Oslo"}')]],
    ["come again at the end", [named('{"city":'), piece('"Oslo"}'), named('{"city":"Oslo"}')]],
    ["have a new id in each piece", [named('{"city":', "a"), named('"Oslo"}', "b")]],
    ["follow a name in pieces", [named("", "a", "lo"), named("", "", "ok"), piece('{"city":"Oslo"}')]],
    ["come before the name", [piece('{"city":'), named('"Oslo"}')]],
  ])("arguments that %s are read, with only [DONE] to end the reply", async (_name, deltas) => {
    const omit = ["finish_reason", "usage"];
    const { say, ran } = await talk(
      true,
      await provider([
        { deltas, omit },
        { text: "Done.", omit },
      ]),
    );
    expect([(await say()).answer, ran]).toEqual(["Done.", [{ city: "Oslo" }]]);
  });

  test("a provider that refuses stream_options is asked without them", async () => {
    const { say } = await talk(true, await provider(["Done."], { rules: "databricks" }));
    expect((await say()).answer).toBe("Done.");
  });

  test("keep-alives put off a stall, but not for ever", async () => {
    const held = (keepAlives) => provider([{ text: "Wait.", keepAlives, ...look() }, "Done."]);
    const patient = await talk(true, await held(30), { modelStallSeconds: 1 });
    const bounded = await talk(true, await held(Infinity), { modelStallSeconds: 1, modelTimeoutSeconds: 1 });
    const [{ answer }] = await Promise.all([patient.say(), expect(bounded.say()).rejects.toThrow(/No output/)]);
    expect(answer).toBe("Done.");
  });

  test("however text is split, what is shown is the answer", () => {
    const part = fc.constantFrom(
      "<",
      "a b",
      "\n",
      "<tool_call>",
      '{"name":"look","arguments":{}}',
      "</tool_call>",
      "```",
    );
    const start = fc.constantFrom("", "<think>a</think>", " <think>\n</think>\n", "<think>");
    fc.assert(
      fc.property(start, fc.array(part), fc.integer({ min: 1, max: 9 }), (opening, parts, size) => {
        const written = opening + parts.join("");
        const stream = new TextStream(["look"]);
        const shown = (written.match(new RegExp(`.{1,${size}}`, "gs")) ?? []).map((text) => stream.add(text));
        expect((shown.join("") + stream.end().rest).trim()).toBe(readText(written, ["look"]).text.trim());
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

test.each(["<think>Hm.</think>Sunny.", "Hm.\n</think>\n\nSunny."])("%j from any model is read too", async (text) => {
  const { say } = await talk(false, { model: scriptedModel([new AIMessage(text)]) });
  expect((await say()).answer).toBe("Sunny.");
});

test("arguments are converted only where the schema leaves no doubt", async () => {
  const given = [
    { tags: '["x"]', limit: "5", city: null, either: "5", id: "[1]", filter: '{"isOpen": "True", "top": null}' },
    { filter: null, price: "-1.5" },
    ...[{ limit: "5.5" }, { limit: "" }, { limit: "007" }, { price: "1,200" }, { tags: "x" }, { tags: [null] }],
    // An SDK has already rounded this one.
    { either: 2 ** 60 },
  ];
  const { say, ran } = await talk(false, {
    model: scriptedModel([{ calls: given.map((args) => ({ name: "look", args })) }, "Done."]),
  });
  await say();
  expect(ran).toEqual([
    { tags: ["x"], limit: 5, either: "5", id: "[1]", filter: { isOpen: true } },
    { filter: null, price: -1.5 },
  ]);
});

const quota = "You exceeded your current quota, please check your plan and billing details.";
test.each([
  [
    { error: { code: "insufficient_quota", message: `${quota} See https://help.aliyun.com/error-code#token-limit` } },
    /in [5-7]\.\d s/,
  ],
  [[{ error: { message: quota, details: [{ retryDelay: "37s" }] } }], /in 37\.0 s/],
  [{ error: { message: `${quota} Please retry in 12.5s.` } }, /in 12\.5 s/],
  [{ error: { message: "Rate limit reached. Please try again in 1m2.5s." } }, /in 62\.5 s/],
])("a 429 with %j is waited out", async (body, wait) => {
  const { say, notices } = await talk(false, await provider([{ status: 429, body }]), { modelRetries: 1 });
  const cancel = new AbortController();
  const turn = expect(say("Hi.", cancel.signal)).rejects.toThrow();
  await vi.waitFor(() => expect(notices.at(-1)).toMatch(wait), { timeout: 10_000 });
  cancel.abort();
  await turn;
});

describe("attachments", () => {
  const [data, url] = ["iVBORw0KGgo=", "data:image/png;base64,iVBORw0KGgo="];
  const image = { type: "image", mimeType: "image/png", data };
  const images = (body) => body.messages.flatMap(({ content }) => content).filter((block) => block.image_url);

  test("each client's blocks are converted", async () => {
    const endpoint = await provider(["Seen."], { rules: "openai" });
    await (await talk(false, endpoint)).say([
      image,
      { type: "image", source: { type: "base64", media_type: "image/png", data } },
      { type: "file", mediaType: "image/png", url },
      { type: "image_url", image_url: url },
      { type: "file", mimeType: "application/pdf", data: "JVBERg==", metadata: { filename: "a.pdf" } },
    ]);
    expect(images(endpoint.requests[0])).toEqual(Array(4).fill({ type: "image_url", image_url: { url } }));
    expect(JSON.stringify(endpoint.requests[0])).toContain("data:application/pdf;base64,JVBERg==");
  });

  test("a model that takes no images is sent one only once", async () => {
    const endpoint = await provider(() => ({ text: "Fine.", reasoning: "Hm." }), { rules: "deepseek" });
    const { say } = await talk(false, endpoint);
    await say([image]);
    await say([image]);
    expect(endpoint.refusals.filter((refusal) => refusal.includes("image_url"))).toHaveLength(1);
  });

  test.each([
    ["deepseek", image, 0],
    ["openai", { ...image, data: "AAAA" }, 1],
    ["openai", { type: "hologram" }, 1],
  ])("when %s refuses %j, the thread goes on", async (rules, block, laterImages) => {
    const endpoint = await provider(() => ({ text: "Fine.", reasoning: "Hm." }), { rules });
    const { say, notices } = await talk(false, endpoint);
    expect([(await say([block])).answer, notices]).toEqual(["Fine.", [expect.stringContaining("attachment")]]);
    expect([(await say([image])).answer, images(endpoint.requests[1]).length]).toEqual(["Fine.", laterImages]);
    expect(JSON.stringify(endpoint.requests[0])).toContain("left out");
  });
});

describe("the command", () => {
  test("adds the operator's fields and headers, and keeps them from a fallback elsewhere", async () => {
    const seen = [];
    const noting = (reply) => (body, _index, headers) => seen.push([body.top_k, headers["x-key"]]) && reply;
    const [first, spare] = [await provider(noting(busy)), await provider(noting("Done."))];
    const fallbackModel = { model: "spare", baseUrl: spare.url, body: { top_k: 2 } };
    const settings = { modelRetries: 0, modelBody: { top_k: 1 }, modelHeaders: { "X-Key": `\${GATE}` }, fallbackModel };
    const env = { ...first.env, GATE: "open", SKILLGATE_HOME: tempFolder({ "skillgate.yaml": settings }) };
    expect(await runCommand(["run", "Hi.", "--skills", skills[0]], { env })).toMatchObject({ status: 0 });
    expect(seen).toEqual([
      [1, "open"],
      [2, undefined],
    ]);
  });

  test("hides a header's key that a refusal quotes", async () => {
    const key = "gw-4f9a7c1e8b2d6f30a5c9";
    const { env } = await provider([{ status: 403, body: { error: { message: `Bad key ${key}.` } } }]);
    const SKILLGATE_HOME = tempFolder({ "skillgate.yaml": { modelHeaders: { "X-Api-Key": key } } });
    const { stderr } = await runCommand(["run", "Hi.", "--skills", skills[0]], { env: { ...env, SKILLGATE_HOME } });
    expect(stderr).toContain("Bad key [redacted]");
  });

  test.each([
    ["ok", [{ calls: [{ name: "get_check_word" }], reasoning: "Hm." }, "OK"]],
    ["warning", ["I cannot."]],
    ["error", [{ calls: [{ name: "get_check_word" }] }, { status: 400 }]],
  ])("doctor's tool round ends as %s", async (status, replies) => {
    const { env } = await provider(replies);
    const { checks } = (await runCommand(["doctor", "--json", "--skills", skills[0]], { env })).json;
    expect(checks[0]).toMatchObject({ subject: "model", status });
  });

  test("call passes a long id exactly", async () => {
    const tools = `export default [{ name: "echo", description: "Echoes.", readOnly: true, run: ({ id }) => "id " + id }];`;
    const folder = tempFolder({ "demo/SKILL.md": skillFile("demo"), "demo/tools.mjs": tools });
    const { stdout } = await runCommand(["call", "demo", "echo", '{"id": 1234567890123456789}', "--skills", folder]);
    expect(stdout).toContain("id 1234567890123456789");
  });
});
