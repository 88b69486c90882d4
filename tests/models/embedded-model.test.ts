import { readdirSync } from "node:fs";
import { join } from "node:path";
import { ContextOverflowError } from "@langchain/core/errors";
import { AIMessage, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import fc from "fast-check";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { ChatTemplate } from "../../src/models/embedded/chat-template.js";
import { EmbeddedChatModel } from "../../src/models/embedded/embedded-model.js";
import { publishedSampling } from "../../src/models/embedded/generation-settings.js";
import { jsonGrammar } from "../../src/models/embedded/grammar.js";
import { LibraryFormat, toChatHistory } from "../../src/models/embedded/library-format.js";
import { ReplyReader } from "../../src/models/embedded/reply-reader.js";
import { toGrammarSchema, withoutOmitted } from "../../src/models/embedded/tool-schema.js";
import { tempFolder } from "../support/files.js";
import { lacks } from "../support/programs.js";

const modelFile = process.env.SKILLGATE_TEST_MODEL;

function open(options = {}) {
  const model = new EmbeddedChatModel({ cacheFolder: tempFolder(), ...options });
  onTestFinished(() => model.close());
  return model;
}

describe("a model's own template", () => {
  const vocabulary = { specialTokens: ["<|end|>", "<tool_call>", "<think>"] };
  const tools = [{ type: "function", function: { name: "look", description: "看", parameters: { type: "object" } } }];
  const messages = [
    new SystemMessage("Rules."),
    new HumanMessage("问"),
    new AIMessage({ content: "", tool_calls: [{ id: "a", name: "look", args: { at: ["北京", 1] } }] }),
    new ToolMessage({ tool_call_id: "a", content: 'Line "one"\nLine two' }),
  ];
  const turns = (body) => `{% for m in messages %}{{ m.role }}: {{ m.content }}${body}<|end|>{% endfor %}`;
  const render = (source, conversation = { messages, tools }) =>
    new ChatTemplate(source, vocabulary).render(conversation);
  const writtenCall = '<tool_call>\n{"name": "look", "arguments": {"at": ["北京", 1]}}\n</tool_call>';

  test("writes the tools, calls and results that it knows how to, with thinking off", () => {
    const calls = `{% for c in m.tool_calls or [] %}<tool_call>{"name": "{{ c.function.name }}"}{% endfor %}`;
    const source = `{% for t in tools or [] %}[{{ t.function.name }}]{% endfor %}${turns(calls)}{{ enable_thinking }}`;
    expect(new ChatTemplate(source, vocabulary).teachesTaggedCalls).toBe(true);
    expect(render(source)).toEqual([
      '[look]system: Rules.<|end|>user: 问<|end|>assistant: <tool_call>{"name": "look"}<|end|>tool: Line "one"\nLine two<|end|>false',
    ]);
  });

  test("that lists tools but drops calls, as SmolLM3's does, still shows the model its calls", () => {
    const [prompt] = render(`{% for t in tools or [] %}{{ t | string }}{% endfor %}${turns("")}`);
    expect(prompt).toMatch(/^\{"type": "function", "function": \{"name": "look", "description": "看"/);
    expect(prompt).toContain(
      `assistant: ${writtenCall}<|end|>user: <tool_response>\nLine "one"\nLine two\n</tool_response>`,
    );
    expect(prompt).not.toContain("You can call");
  });

  test("that refuses a system message and knows no tools gets both in the first user message", () => {
    const strict = `{% if messages[0].role == "system" %}{{ raise_exception("No system role") }}{% endif %}${turns("")}`;
    expect(new ChatTemplate(strict, vocabulary).teachesTaggedCalls).toBe(false);
    expect(render(strict)[0]).toMatch(
      /^user: Rules\.\nYou can call these functions:.*"look".*\n问<\|end\|>assistant: <tool_call>/s,
    );
  });

  test.each([undefined, "", "{% raw %}"])("that is %j gives way to ChatML", (source) => {
    expect(render(source, { messages: [new HumanMessage("问")], tools: [] })).toEqual([
      "<|im_start|>user\n问<|im_end|>\n<|im_start|>assistant\n",
    ]);
  });

  test("that always opens a thinking block has it closed", () => {
    expect(render(`${turns("")}<think>\n`)[0]).toMatch(/<\|end\|><think>\n\n<\/think>\n\n$/);
  });

  test("never turns a message's text into a special token or a switch, and loses none of it", () => {
    const template = new ChatTemplate(turns("").replace("m.content", 'm.content.replace("/think", "")'), vocabulary);
    const text = fc.array(
      fc.constantFrom("<|end|>", "<|", "end|>", "<tool_call>", "/think", '"', "\\", "\n", "天", "😀", "a"),
    );
    const staysText = fc.property(text, (parts) => {
      const pieces = template.render({ messages: [new HumanMessage(parts.join(""))], tools: [] });
      expect(pieces.join("")).toBe(`user: ${parts.join("")}<|end|>`);
      expect(pieces.flatMap((piece) => piece.match(/<\|end\|>|<tool_call>/g) ?? [])).toEqual(["<|end|>"]);
    });
    fc.assert(staysText, { seed: 1 });
  });
});

test.each([
  ["Sunny, 21 °C. 晴", "Sunny, 21 °C. 晴", false],
  ["<think>Call <tool_call>?</think>\n\nSunny.", "Sunny.", false],
  ['Let me look.\n<tool_call>\n{"name"', "Let me look.", true],
  ['{"name": "weather"', "", true],
  ['```json\n{"name": "weather"', "", true],
  ['Use {"name": "x"} if a <tool', 'Use {"name": "x"} if a <tool', false],
  ['```json\n{\n  "name": "weather",', "", true],
  ['</think>\n{"name": "weather"', "", true],
  ['<think>\n{"name": "weather"', "", true],
  ['{"name": "Ada", "age": 36}', '{"name": "Ada", "age": 36}', false],
  ["One STOP two", "One", false],
])("the reply %j is read alike however it is cut into tokens", (written, shown, opensCall) => {
  const readsAlike = fc.property(fc.infiniteStream(fc.integer({ min: 1, max: 6 })), (lengths) => {
    let streamed = "";
    const reader = new ReplyReader(["STOP"], ["weather"], (text) => {
      streamed += text;
    });
    for (let rest = written, length = 0; rest; rest = rest.slice(length)) {
      length = lengths.next().value;
      if (!reader.add(rest.slice(0, length))) break;
    }
    expect([reader.end(), streamed, reader.opensCall]).toEqual([shown, shown, opensCall]);
  });
  fc.assert(readsAlike, { seed: 1, numRuns: 30 });
});

test.each([
  [
    { architecture: "smollm3", sampling: { temp: 0.5, top_p: 0.9 } },
    { temperature: 0.5, topP: 0.9 },
  ],
  [{ architecture: "qwen3" }, { temperature: 0.7, topP: 0.8, topK: 20 }],
  [{ architecture: "llama" }, { temperature: 0 }],
])("the sampling for %j is its publisher's", (general, sampling) => {
  expect(publishedSampling({ fileInfo: { metadata: { general } } })).toEqual(sampling);
});

describe("what the runtime is given", () => {
  test("results join their calls, even where ids repeat", () => {
    const call = (id) => ({ id, name: "look", args: { id } });
    const result = (id, content) => new ToolMessage({ tool_call_id: id, content });
    const history = toChatHistory([
      new SystemMessage("rules"),
      new HumanMessage("问"),
      new AIMessage({ content: "", tool_calls: [call("a"), call("b")] }),
      result("b", '{"id":12345678901234567890}'),
      result("a", '{"城市":"北京"}'),
      new AIMessage({ content: "again", tool_calls: [call("a")] }),
      result("a", "second"),
    ]);
    expect(history.map(({ type }) => type)).toEqual(["system", "user", "model"]);
    expect(history[2].response).toMatchObject([
      { result: { 城市: "北京" }, startsNewChunk: true },
      { result: '{"id":12345678901234567890}', startsNewChunk: false },
      "again",
      { result: "second", startsNewChunk: true },
    ]);
  });

  test("optional arguments can be left out, and required nulls stay", async () => {
    const { getLlama } = await import("node-llama-cpp");
    const llama = await getLlama({ build: "never" });
    onTestFinished(() => llama.dispose());
    const stop = z.object({ at: z.string(), note: z.string().optional() });
    const schema = z.toJSONSchema(
      z.object({
        from: stop,
        via: z.array(stop),
        seat: z.string().nullable(),
        extra: z.any(),
        days: z.int().optional(),
      }),
      { reused: "ref" },
    );
    const grammar = await llama.createGrammarForJsonSchema(toGrammarSchema(schema));
    const place = { at: "北京", note: null };
    const written = { from: place, via: [place], seat: null, extra: { a: null }, days: null };
    expect(withoutOmitted(grammar.parse(JSON.stringify(written)), schema)).toEqual({
      from: { at: "北京" },
      via: [{ at: "北京" }],
      seat: null,
      extra: { a: null },
    });
    expect(() => grammar.parse(JSON.stringify({ ...written, days: "two" }))).toThrow();
  });

  test("any schema, however odd or recursive, gives a grammar that llama.cpp accepts", async () => {
    const { getLlama } = await import("node-llama-cpp");
    const llama = await getLlama({ build: "never" });
    onTestFinished(() => llama.dispose());
    const type = fc.constantFrom("object", "array", "string", "integer", "null", "date");
    const { schema } = fc.letrec((tie) => ({
      inner: fc.oneof({ maxDepth: 2 }, fc.constantFrom(true, {}, { $ref: "#" }, { $ref: "#/gone" }), tie("schema")),
      schema: fc.record(
        {
          type: fc.oneof(type, fc.array(type, { maxLength: 2 })),
          properties: fc.dictionary(fc.constantFrom("a", "城市", 'q"'), tie("inner"), { maxKeys: 2 }),
          required: fc.constant(["a"]),
          items: tie("inner"),
          anyOf: fc.array(tie("inner"), { maxLength: 2 }),
          enum: fc.array(fc.jsonValue({ maxDepth: 1 }), { maxLength: 2 }),
        },
        { requiredKeys: [] },
      ),
    }));
    const compiles = fc.asyncProperty(schema, async (given) => {
      expect((await llama.createGrammarForJsonSchema(toGrammarSchema(given))).grammar).toContain("root ::=");
      expect((await llama.createGrammar({ grammar: jsonGrammar(given) })).grammar).toContain("root ::=");
    });
    await fc.assert(compiles, { seed: 1, numRuns: 200 });
  });
});

// The assertions hold for the 135M model that .ci/test-model builds. It is led by examples: it can copy, not reason.
describe.skipIf(lacks("SKILLGATE_TEST_MODEL", Boolean(modelFile)))("a real model", { tags: "model" }, () => {
  const model = new EmbeddedChatModel({ source: modelFile, cacheFolder: tempFolder(), contextTokens: 1024 });
  afterAll(() => model.close());
  const brief = { maxTokens: 10 };
  const weather = tool(() => "", {
    name: "weather",
    description: "The weather in a city",
    schema: z.object({ city: z.string(), days: z.int().optional() }),
  });
  const example = (...cities) => [
    new HumanMessage(`Weather in ${cities.join(" and ")}?`),
    new AIMessage({ content: "", tool_calls: cities.map((city) => ({ id: city, name: "weather", args: { city } })) }),
    ...cities.map((city) => new ToolMessage({ tool_call_id: city, content: "sunny" })),
    new AIMessage("Sunny."),
  ];

  test("Chinese streams in whole characters", async () => {
    const echo = (text) => [new HumanMessage(text), new AIMessage(text)];
    const messages = [
      ...echo("你好"),
      ...echo("北京天气晴朗"),
      ...echo("北京天气晴朗"),
      new HumanMessage("北京天气晴朗"),
    ];
    const pieces = [];
    for await (const chunk of await model.stream(messages, { maxTokens: 20 })) if (chunk.text) pieces.push(chunk.text);
    expect(pieces.length).toBeGreaterThan(2);
    expect(pieces.join("")).toBe("北京天气晴朗");
  });

  test("a conversation's evaluated prefix is reused", async () => {
    const question = new HumanMessage("What is the capital of France?");
    const first = await model.invoke([question], brief);
    const { usage_metadata: usage } = await model.invoke([question, first, new HumanMessage("And of Italy?")], brief);
    expect(usage.input_token_details.cache_read).toBeGreaterThanOrEqual(first.usage_metadata.input_tokens);
    expect(usage.output_tokens).toBeGreaterThan(0);
    expect(usage.total_tokens).toBe(usage.input_tokens + usage.output_tokens);
  });

  test("two conversations that take turns are each read only once, and leave no file behind", async () => {
    const cacheFolder = tempFolder();
    const shared = open({ source: modelFile, cacheFolder, contextTokens: 1024 });
    const rules = new SystemMessage("Answer in one word. ".repeat(12));
    const threads = ["France", "Japan"].map((country) => [
      rules,
      new HumanMessage(`${`I like ${country}. `.repeat(15)}What is the capital of ${country}?`),
    ]);
    const first = [await shared.invoke(threads[0], brief), await shared.invoke(threads[1], brief)];
    expect(first[1].usage_metadata.input_token_details.cache_read).toBeGreaterThan(60);
    for (const [index, thread] of threads.entries()) {
      const { text, usage_metadata: usage } = await shared.invoke(thread, brief);
      expect(usage.input_token_details.cache_read).toBe(usage.input_tokens - 1);
      expect(text).toBe(first[index].text);
    }
    expect(readdirSync(join(cacheFolder, "prompts"))).toHaveLength(1);
    await shared.close();
    expect(readdirSync(join(cacheFolder, "prompts"))).toEqual([]);
  });

  test("a call can be demanded, and then has only arguments of the schema", async () => {
    const answer = await model
      .bindTools([weather], { tool_choice: "required" })
      .invoke("Tell me a joke about Paris.", { maxTokens: 60 });
    expect(answer.text).toBe("");
    expect(answer.tool_calls[0].name).toBe("weather");
    expect(weather.schema.strict().safeParse(answer.tool_calls[0].args).success).toBe(true);
  });

  test("a reply can be held to a JSON schema", async () => {
    const schema = z.toJSONSchema(z.object({ capital: z.enum(["Paris", "北京"]), sure: z.boolean() }));
    const response_format = { type: "json_schema", json_schema: { schema } };
    const { text } = await model.invoke("What is the capital of France?", { response_format });
    expect(JSON.parse(text)).toEqual({ capital: "Paris", sure: expect.any(Boolean) });
  });

  test("a family with a call syntax of its own is run by the library", async () => {
    const { getLlama, LlamaChat, QwenChatWrapper } = await import("node-llama-cpp");
    const llama = await getLlama({ build: "never" });
    onTestFinished(() => llama.dispose());
    const context = await (await llama.loadModel({ modelPath: modelFile })).createContext({
      contextSize: 1024,
      threads: 1,
    });
    const format = new LibraryFormat(
      new LlamaChat({ contextSequence: context.getSequence(), chatWrapper: new QwenChatWrapper() }),
    );
    const tools = [{ type: "function", function: { name: "weather", parameters: z.toJSONSchema(weather.schema) } }];
    const conversation = {
      messages: [...example("Rome"), ...example("Oslo"), new HumanMessage("Weather in Paris?")],
      tools,
    };
    const options = {
      maxTokens: 60,
      stop: [],
      sampling: { temperature: 0 },
      signal: new AbortController().signal,
      onText() {},
    };
    const { calls } = await format.reply(conversation, format.prompt(conversation), options);
    expect(calls).toMatchObject([{ name: "weather", args: expect.stringContaining('"city":"Paris"') }]);
  });

  test("concurrent calls get their own answers", async () => {
    const answers = await model.batch(["What is the capital of France?", "What is the capital of Japan?"], brief);
    expect(answers.map(({ text }) => text)).toEqual([
      expect.stringContaining("Paris"),
      expect.stringContaining("Tokyo"),
    ]);
  });

  test("a tool is called", async () => {
    const messages = [...example("Rome"), ...example("Oslo"), new HumanMessage("Weather in Paris?")];
    const answer = await model.bindTools([weather]).invoke(messages, { maxTokens: 60 });
    expect(answer.tool_calls).toMatchObject([{ name: "weather", args: { city: "Paris" } }]);
  });

  test("a plain ChatML model gets the default model's call format, in which calls come in parallel", async () => {
    const messages = [
      ...example("Rome", "Oslo"),
      ...example("Lima", "Cairo"),
      ...example("Berlin", "Madrid"),
      new HumanMessage("Weather in Paris and Tokyo?"),
    ];
    const answer = await model.bindTools([weather]).invoke(messages, { maxTokens: 120 });
    expect(answer.tool_calls.map(({ args }) => args.city)).toEqual(["Paris", "Tokyo"]);
    expect(new Set(answer.tool_calls.map(({ id }) => id)).size).toBe(2);
  });

  test("a call that is written as a list is a call", async () => {
    const written = (city) => [
      new HumanMessage(`Weather in ${city}?`),
      new AIMessage(`<tool_call>[{"name": "weather", "arguments": {"city": "${city}", "days": 1}}]</tool_call>`),
    ];
    const messages = [...["Rome", "Oslo", "Lima"].flatMap(written), new HumanMessage("Weather in Paris?")];
    const answer = await model.bindTools([weather]).invoke(messages, { maxTokens: 60 });
    expect(answer.tool_calls[0]).toMatchObject({ name: "weather", args: { city: "Paris" } });
    expect(answer.text).toBe("");
  });

  test("a cancelled call ends, and the next one works", async () => {
    const cancel = new AbortController();
    const reading = async () => {
      for await (const _chunk of await model.stream("Write a long story.", { signal: cancel.signal })) cancel.abort();
    };
    await expect(reading()).rejects.toThrow(/abort/i);
    expect((await model.invoke("What is the capital of France?", brief)).text).toContain("Paris");
  });

  test("history is never dropped to make room", async () => {
    expect(model.profile.maxInputTokens).toBe(896);
    await expect(model.invoke("word ".repeat(900))).rejects.toThrow(ContextOverflowError);
    const small = open({ source: modelFile, contextTokens: 256 });
    const story = `${"Once upon a time. ".repeat(35)}Write a very long story about a dragon.`;
    await expect(small.invoke(story)).rejects.toThrow(/The answer outgrew .* 256 tokens/);
    expect((await small.invoke("What is the capital of France?", brief)).text).toContain("Paris");
  });
});
