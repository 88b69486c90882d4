import { once } from "node:events";
import { cpSync, createReadStream, mkdirSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { ContextOverflowError } from "@langchain/core/errors";
import { AIMessage, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import fc from "fast-check";
import { afterAll, afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { SkillgateError } from "../src/errors.js";
import { toChatHistory } from "../src/models/embedded/chat-history.js";
import { EmbeddedChatModel } from "../src/models/embedded/embedded-model.js";
import { toGrammarSchema, withoutOmitted } from "../src/models/embedded/tool-grammar.js";
import { cli } from "./support/cli.js";
import { repository, tempFolder } from "./support/files.js";
import { lacks } from "./support/programs.js";

const modelFile = process.env.SKILLGATE_TEST_MODEL;
const OTHER_WAYS = /OPENAI_BASE_URL.*OPENAI_API_KEY.*SKILLGATE_MODEL.*Ollama.*\.gguf/s;

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

function open(options = {}) {
  const model = new EmbeddedChatModel({ cacheFolder: tempFolder(), ...options });
  onTestFinished(() => model.close());
  return model;
}

/** A stand-in for the model hub. Returns the paths that it is asked for. */
async function startHub(answer) {
  const paths = [];
  const server = createServer((request, response) => {
    paths.push(request.url.split("?")[0]);
    answer(request, response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  vi.stubEnv("MODEL_ENDPOINT", `http://127.0.0.1:${server.address().port}`);
  return paths;
}

function sendModel(request, response) {
  if (request.url.includes("/manifests/")) return response.end('{"ggufFile":{"rfilename":"tiny.gguf"}}');
  const { size } = statSync(modelFile);
  const range = /(\d+)-(\d*)/.exec(request.headers.range ?? "");
  const [start, end] = [Number(range?.[1] ?? 0), Math.min(Number(range?.[2] || size), size - 1)];
  response.writeHead(range ? 206 : 200, {
    "accept-ranges": "bytes",
    "content-length": end - start + 1,
    ...(range && { "content-range": `bytes ${start}-${end}/${size}` }),
  });
  if (request.method === "HEAD") response.end();
  else createReadStream(modelFile, { start, end }).pipe(response);
}

function capture(stream) {
  const write = vi.spyOn(stream, "write").mockReturnValue(true);
  return () => write.mock.calls.map(([text]) => text).join("");
}

describe("a model that cannot be had", () => {
  test("an unreachable hub is named, with the other ways to supply a model", async () => {
    const error = await open()
      .invoke("hello")
      .catch((failure) => failure);
    expect(error).toBeInstanceOf(SkillgateError);
    expect(error.message).toContain("could not download it from 127.0.0.1");
    expect(error.message).toMatch(OTHER_WAYS);
  });

  test.each([403, 404, 429, 503])(
    "a hub that answers %i fails the download, and each call asks again",
    async (status) => {
      const paths = await startHub((_request, response) => response.writeHead(status).end());
      capture(process.stderr);
      const model = open();
      await expect(model.prepare()).rejects.toThrow(new RegExp(`(answered|code:) ${status}`));
      expect(paths.splice(0)).toContain("/Qwen/Qwen3-4B-GGUF/resolve/main/Qwen3-4B-Q4_K_M.gguf");
      await expect(model.prepare()).rejects.toThrow(OTHER_WAYS);
      expect(paths).not.toEqual([]);
    },
  );

  test.each([
    ["missing.gguf", /no such file/],
    ["gpt-4o", /neither a \.gguf file nor hf:/],
    ["hf:nobody", /neither a \.gguf file nor hf:/],
    ["page.gguf", /GGUF magic/],
  ])("%s is refused by prepare and by status", async (name, cause) => {
    const folder = tempFolder({ "page.gguf": "<html>Please sign in to this network.</html>" });
    const model = open({ source: name === "page.gguf" ? join(folder, name) : name });
    await expect(model.prepare()).rejects.toThrow(cause);
    expect(await model.status()).toEqual({ ok: false, detail: expect.stringMatching(cause) });
  });

  test("without the runtime, the error says how to install it", async () => {
    // A copy of the built code, in a project that has only the required peer.
    const project = tempFolder({
      "package.json": { type: "module" },
      "main.js": `import { EmbeddedChatModel } from "./models/embedded/embedded-model.js";
        await new EmbeddedChatModel({ cacheFolder: "." }).prepare().catch((error) => console.log(error.message));`,
    });
    for (const path of ["errors.js", join("models", "embedded")]) {
      cpSync(join(repository, "dist", path), join(project, path), { recursive: true });
    }
    mkdirSync(join(project, "node_modules"));
    symlinkSync(
      join(repository, "node_modules", "@langchain"),
      join(project, "node_modules", "@langchain"),
      "junction",
    );
    const { stdout } = await cli([], { program: join(project, "main.js") });
    expect(stdout).toContain("npm install node-llama-cpp");
    expect(stdout).toMatch(OTHER_WAYS);
  });

  test("status downloads nothing", async () => {
    const paths = await startHub((_request, response) => response.end());
    expect(await open().status()).toEqual({ ok: true, detail: expect.stringContaining("downloaded on first use") });
    expect(paths).toEqual([]);
  });

  test("a transfer that is refused half-way is an error, not a crash", async () => {
    capture(process.stderr);
    await startHub((request, response) => {
      if (request.method !== "HEAD") response.writeHead(403).end();
      else response.writeHead(200, { "accept-ranges": "bytes", "content-length": 1e8 }).end();
    });
    await expect(open().prepare()).rejects.toThrow(/403.*Other ways/s);
  });

  test("close ends a download that hangs", async () => {
    const stderr = capture(process.stderr);
    await startHub((request, response) => {
      response.writeHead(200, { "content-length": 1e7 }).write("GGUF");
      if (request.method === "HEAD") response.end();
    });
    const model = open();
    const outcome = model.prepare().catch((error) => error.message);
    await vi.waitFor(() => expect(stderr()).toContain("0/10 MB"), 20_000);
    await model.close();
    expect(await outcome).toBe("The embedded model was closed.");
  });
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
    });
    await fc.assert(compiles, { seed: 1, numRuns: 200 });
  });
});

// The assertions hold for the 135M model that .ci/test-model builds. It is led by examples: it can copy, not reason.
describe.skipIf(lacks("SKILLGATE_TEST_MODEL", Boolean(modelFile)))("a real model", { timeout: 240_000 }, () => {
  const model = new EmbeddedChatModel({ source: modelFile, cacheFolder: "unused", contextTokens: 1024 });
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

  test.each(["hf:test/tiny/tiny.gguf", "hf:test/tiny:Q8_0"])(
    "%s is downloaded once, after a failure",
    async (source) => {
      const options = { source, cacheFolder: join(tempFolder(), "模型"), contextTokens: 256 };
      const first = open(options);
      await expect(first.prepare()).rejects.toThrow(OTHER_WAYS);
      const paths = await startHub(sendModel);
      const [stdout, stderr] = [capture(process.stdout), capture(process.stderr)];
      await Promise.all([first.prepare(), first.prepare()]);
      expect(stderr().match(/Downloading/g)).toHaveLength(1);
      expect(stderr()).toMatch(/\[#+\] 100%/);
      expect(stdout()).toBe("");
      paths.length = 0;
      expect((await open(options).invoke("What is the capital of France?", brief)).text).toContain("Paris");
      expect(paths).toEqual([]);
    },
  );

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
