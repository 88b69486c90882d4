import { once } from "node:events";
import {
  cpSync,
  createReadStream,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
} from "node:fs";
import { createServer } from "node:http";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { GGMLQuantizationType, gguf } from "@huggingface/gguf";
import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { EmbeddedChatModel } from "../../src/models/embedded/embedded-model.js";
import { fetchModelFile, findModelFile } from "../../src/models/embedded/model-file.js";
import { importRuntime } from "../../src/models/embedded/runtime.js";
import { fetchConvertedModel } from "../../src/models/hub/converted-model.js";
import { modelId, smolLm3 } from "../../src/models/hub/pinned-models.js";
import { decodeQ8, encode } from "../../src/models/hub/quantize.js";
import { SkillgateError } from "../../src/util/errors.js";
import { cli, startCli } from "../support/cli.js";
import { repository, tempFolder, writeFiles } from "../support/files.js";
import { readBlock } from "../support/ggml-blocks.js";
import { lacks } from "../support/programs.js";
import { CHAT_TEMPLATE, tinyFiles, tinyModel } from "../support/tiny-model.js";

const modelFile = process.env.SKILLGATE_TEST_MODEL;
const OTHER_WAYS = /OPENAI_BASE_URL.*OPENAI_API_KEY.*SKILLGATE_MODEL.*Ollama.*\.gguf/s;

// A simulated disk, so that the tests neither need gigabytes of free space nor have to fill it.
const disk = vi.hoisted(() => ({ freeBytes: 0 }));
vi.mock("node:fs/promises", async (importOriginal) => ({
  ...(await importOriginal()),
  statfs: async () => ({ bavail: disk.freeBytes, bsize: 1, blocks: 1e12 }),
}));

beforeEach(() => {
  disk.freeBytes = 1e11;
});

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
    // A copy of the built code, in a project that has every package but the runtime.
    const project = tempFolder({
      "package.json": { type: "module" },
      "main.js": `import { EmbeddedChatModel } from "./models/embedded/embedded-model.js";
        await new EmbeddedChatModel({ cacheFolder: "." }).prepare().catch((error) => console.log(error.message));`,
    });
    cpSync(join(repository, "dist"), project, { recursive: true });
    mkdirSync(join(project, "node_modules"));
    for (const name of readdirSync(join(repository, "node_modules"))) {
      if (name === "node-llama-cpp" || name.startsWith(".")) continue;
      symlinkSync(join(repository, "node_modules", name), join(project, "node_modules", name), "junction");
    }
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

describe("the fallback model", () => {
  const DEFAULT_PATH = "/Qwen/Qwen3-4B-GGUF/resolve/main/Qwen3-4B-Q4_K_M.gguf";
  const FALLBACK_PATH = `/HuggingFaceTB/SmolLM3-3B/resolve/${smolLm3.commit}/config.json`;
  const converted = `models/${modelId(smolLm3)}.gguf`;
  const downloads = `models/${modelId(smolLm3)}.download`;
  const fetchFile = (location) =>
    fetchModelFile({ cacheFolder: tempFolder(), ...location }, new AbortController().signal);
  const refuseQwen = (status) =>
    startHub((request, response) => response.writeHead(request.url.includes("Qwen") ? status : 200).end("{}"));

  test.each([401, 403, 404, 410, 451])(
    "is announced with its sizes and fetched when the hub answers %i",
    async (status) => {
      const paths = await refuseQwen(status);
      const stderr = capture(process.stderr);
      // The stand-in cannot serve the pinned weights, so the run ends at the first checksum.
      await expect(open().prepare()).rejects.toThrow(
        /SmolLM3-3B failed too: config.json .* wrong checksum.*Other ways/s,
      );
      expect(paths).toEqual([DEFAULT_PATH, FALLBACK_PATH]);
      expect(stderr()).toMatch(
        new RegExp(`refuses .*Qwen3-4B.*${status}.*SmolLM3-3B.*6.2 GB.*1.9 GB.*Downloading`, "s"),
      );
    },
  );

  test.each([
    [undefined, 429],
    [undefined, 503],
    ["hf:Qwen/Qwen3-4B-GGUF/Qwen3-4B-Q4_K_M.gguf", 403],
  ])("is not tried for the source %s and the status %i", async (source, status) => {
    const paths = await refuseQwen(status);
    const stderr = capture(process.stderr);
    await expect(fetchFile({ source })).rejects.toThrow(String(status));
    expect(`${paths}${stderr()}`).not.toContain("SmolLM3");
  });

  test("is not tried when the hub cannot be reached", async () => {
    const stderr = capture(process.stderr);
    await expect(open().prepare()).rejects.toThrow(/could not download it from 127.0.0.1:9 .*fetch failed/);
    expect(stderr()).toBe("");
  });

  test("is not tried when the mirror accepts HF_TOKEN, and its downloads are then deleted", async () => {
    vi.stubEnv("HF_TOKEN", "test-token");
    capture(process.stderr);
    await startHub((request, response) => {
      response.writeHead(request.headers.authorization === "Bearer test-token" ? 200 : 401, { "content-length": 4 });
      response.end("GGUF");
    });
    const cacheFolder = tempFolder({ [`${downloads}/config.json`]: "{" });
    expect(await fetchFile({ cacheFolder })).toContain("Qwen3-4B");
    expect(existsSync(join(cacheFolder, downloads))).toBe(false);
  });

  test("can be named, and comes from the mirror that is given", async () => {
    const paths = await refuseQwen(403);
    const hub = `${process.env.MODEL_ENDPOINT}/`;
    vi.unstubAllEnvs();
    capture(process.stderr);
    await expect(fetchFile({ source: "hf:HuggingFaceTB/SmolLM3-3B", hub })).rejects.toThrow("wrong checksum");
    expect(paths).toEqual([FALLBACK_PATH]);
  });

  test("is not downloaded onto too small a disk, where what is already downloaded counts", async () => {
    const paths = await refuseQwen(403);
    capture(process.stderr);
    const shard = `${downloads}/model-00001-of-00002.safetensors`;
    const cacheFolder = tempFolder({ [shard]: "" });
    disk.freeBytes = 7.9e9;
    await expect(open({ cacheFolder }).prepare()).rejects.toThrow(/needs 8.0 GB of free disk space .* has 7.9 GB/);
    expect(paths).toEqual([DEFAULT_PATH]);
    truncateSync(join(cacheFolder, shard), 2e8);
    await expect(open({ cacheFolder }).prepare()).rejects.toThrow("wrong checksum");
  });

  test("is found with no request, and gives way to the default model's file", async () => {
    const paths = await refuseQwen(403);
    const runtime = await importRuntime();
    const cacheFolder = tempFolder({ [converted]: "GGUF", [`${downloads}/left-by-a-kill`]: "" });
    expect(await findModelFile(runtime, { cacheFolder })).toBe(join(cacheFolder, converted));
    expect(existsSync(join(cacheFolder, downloads))).toBe(false);
    writeFiles(cacheFolder, { "hf_Qwen_Qwen3-4B-Q4_K_M.gguf": "GGUF" });
    expect(await findModelFile(runtime, { cacheFolder })).toContain("Qwen3-4B");
    const named = { source: "hf:HuggingFaceTB/SmolLM3-3B", cacheFolder };
    expect(await findModelFile(runtime, named)).toBe(join(cacheFolder, converted));
    expect(paths).toEqual([]);
  });
});

describe("a model that is converted", () => {
  const LAST = "second.safetensors";
  const onlyTheModel = [`${modelId(tinyModel)}.gguf`];
  const filesIn = (cacheFolder) =>
    readdirSync(join(cacheFolder, "models"), { recursive: true }).map((path) => basename(path));
  const fetchTiny = (cacheFolder, options = {}) =>
    fetchConvertedModel(tinyModel, { cacheFolder, hub: process.env.MODEL_ENDPOINT, ...options });

  /** Serves the tiny model. Each of `faults` answers one request for the last file, whose ranges are recorded. */
  async function serveTiny(...faults) {
    const ranges = [];
    const paths = await startHub((request, response) => {
      const name = basename(request.url);
      if (name === LAST) ranges.push(request.headers.range);
      if (name === LAST && faults.length) return faults.shift()(response);
      const from = Number(/\d+/.exec(request.headers.range ?? "0")[0]);
      response.writeHead(from ? 206 : 200).end(tinyFiles[name].subarray(from));
    });
    return { paths, ranges };
  }

  const hangAfter100Bytes = (response) => response.write(tinyFiles[LAST].subarray(0, 100));
  const untilHanging = (cacheFolder) => {
    const path = join(cacheFolder, "models", `${modelId(tinyModel)}.download`, LAST);
    return vi.waitFor(() => expect(statSync(path).size).toBe(100), 20_000);
  };

  test("has the metadata and the tensors that llama.cpp expects, and nothing else is kept", async () => {
    await serveTiny();
    const cacheFolder = tempFolder();
    const path = await fetchTiny(cacheFolder);
    const { metadata, tensorInfos, tensorDataOffset } = await gguf(path, { allowLocalFile: true });
    expect(metadata).toMatchObject({
      "general.architecture": "smollm3",
      "general.sampling.temp": 0.5,
      "general.sampling.top_p": 0.75,
      "general.sampling.top_k": 20,
      "smollm3.attention.head_count_kv": 2,
      "smollm3.rope.freq_base": 5e6,
      "tokenizer.ggml.pre": "smaug-bpe",
      "tokenizer.ggml.tokens": ["a", "b", "ab", "<|im_end|>", "<tool_call>"],
      "tokenizer.ggml.token_type": [1, 1, 1, 3, 4],
      "tokenizer.ggml.merges": ["a b"],
      "tokenizer.ggml.eos_token_id": 3,
      "tokenizer.ggml.add_bos_token": false,
      "tokenizer.chat_template": CHAT_TEMPLATE,
    });
    const bytes = readFileSync(path);
    const tensors = tensorInfos.map(({ name, dtype, shape, offset }) => {
      const [type, start] = [GGMLQuantizationType[dtype], Number(tensorDataOffset + offset)];
      if (type === "F32") return [name, type, bytes.readFloatLE(start)];
      const rowNumber = (_, row) => Math.round(readBlock(type, bytes, start + row * (type === "Q8_0" ? 34 : 18))[0]);
      return [name, type, Array.from({ length: Math.min(Number(shape[1]), 8) }, rowNumber)];
    });
    expect(tensors).toEqual([
      ["token_embd.weight", "Q8_0", [1, 2, 3, 4, 5]],
      ["output_norm.weight", "F32", 1],
      ["blk.0.attn_q.weight", "Q4_0", [1, 3, 2, 4, 5, 7, 6, 8]],
      ["blk.0.attn_k.weight", "Q4_0", [1, 3, 2, 4, 5, 7, 6, 8]],
      ["blk.0.attn_v.weight", "Q4_0", [1, 2, 3, 4, 5, 6, 7, 8]],
    ]);
    expect(filesIn(cacheFolder)).toEqual(onlyTheModel);
  });

  test.each([
    ["has other bytes", (response) => response.end(Buffer.alloc(tinyFiles[LAST].length))],
    ["never ends", (response) => response.write(Buffer.alloc(1e5))],
  ])("a file that %s is discarded, and only it is fetched again", async (_fault, answer) => {
    const { paths } = await serveTiny(answer);
    const cacheFolder = tempFolder();
    await expect(fetchTiny(cacheFolder)).rejects.toThrow(/second.safetensors .* wrong checksum/);
    expect(filesIn(cacheFolder)).not.toContain(LAST);
    paths.length = 0;
    await fetchTiny(cacheFolder);
    expect(paths.map((path) => basename(path))).toEqual([LAST]);
  });

  test.each([
    ["serves ranges", []],
    ["ignores ranges", [(response) => response.end(tinyFiles[LAST])]],
  ])("a cancelled download resumes from a hub that %s", async (_kind, later) => {
    const { ranges } = await serveTiny(hangAfter100Bytes, ...later);
    const [cacheFolder, cancel] = [tempFolder(), new AbortController()];
    const outcome = fetchTiny(cacheFolder, { signal: cancel.signal }).catch((error) => error);
    await untilHanging(cacheFolder);
    cancel.abort();
    expect(await outcome).toBeInstanceOf(Error);
    await fetchTiny(cacheFolder);
    expect([ranges, filesIn(cacheFolder)]).toEqual([[undefined, "bytes=100-"], onlyTheModel]);
  });

  test("a broken connection is opened again for as long as that brings more", async () => {
    const cacheFolder = tempFolder();
    const breakOff = async (response) => {
      hangAfter100Bytes(response);
      await untilHanging(cacheFolder);
      response.destroy();
    };
    const { ranges } = await serveTiny(breakOff, (response) => response.writeHead(503).end());
    await expect(fetchTiny(cacheFolder)).rejects.toThrow("answered 503");
    expect(ranges).toEqual([undefined, "bytes=100-"]);
  });

  test("a cancelled conversion leaves no output, and starts again with no request", async () => {
    const { paths } = await serveTiny();
    const [cacheFolder, cancel] = [tempFolder(), new AbortController()];
    await expect(fetchTiny(cacheFolder, { signal: cancel.signal, onConvert: () => cancel.abort() })).rejects.toThrow(
      /abort/,
    );
    expect(filesIn(cacheFolder).sort()).toEqual([`${modelId(tinyModel)}.download`, ...Object.keys(tinyFiles)].sort());
    paths.length = 0;
    await fetchTiny(cacheFolder);
    expect([paths, filesIn(cacheFolder)]).toEqual([[], onlyTheModel]);
  });

  test("two starts at once do the work once", async () => {
    const { paths } = await serveTiny();
    const cacheFolder = tempFolder();
    const [first, second] = await Promise.all([fetchTiny(cacheFolder), fetchTiny(cacheFolder)]);
    expect([first, paths.length, filesIn(cacheFolder)]).toEqual([second, Object.keys(tinyFiles).length, onlyTheModel]);
  });

  test("a start waits for another process, can be cancelled meanwhile, and takes over when that is killed", async () => {
    const { ranges } = await serveTiny(hangAfter100Bytes);
    const built = pathToFileURL(join(repository, "dist", "models", "hub", "converted-model.js"));
    const cacheFolder = tempFolder({
      "other.mjs": `import { fetchConvertedModel } from "${built}";
        const options = { cacheFolder: process.argv[2], hub: process.env.MODEL_ENDPOINT };
        await fetchConvertedModel(${JSON.stringify(tinyModel)}, options);`,
    });
    const { child } = startCli([cacheFolder], { program: join(cacheFolder, "other.mjs") });
    onTestFinished(() => child.kill("SIGKILL"));
    await untilHanging(cacheFolder);
    const cancel = new AbortController();
    await expect(fetchTiny(cacheFolder, { signal: cancel.signal, onWait: () => cancel.abort() })).rejects.toThrow(
      /abort/,
    );
    await fetchTiny(cacheFolder, { onWait: () => child.kill("SIGKILL") });
    expect([ranges, filesIn(cacheFolder)]).toEqual([[undefined, "bytes=100-"], onlyTheModel]);
  });
});

describe("quantization", () => {
  const blocks = fc
    .tuple(
      fc.array(fc.integer({ min: -1000, max: 1000 }), { minLength: 32, maxLength: 32 }),
      fc.integer({ min: -30, max: 4 }),
    )
    .map(([values, exponent]) => Float32Array.from(values, (value) => value * 2 ** exponent));
  const options = { seed: 1, numRuns: 1000, examples: [[new Float32Array(32)], [new Float32Array(32).fill(-1)]] };
  const extremeOf = (values) => values.reduce((far, value) => (Math.abs(value) > Math.abs(far) ? value : far));
  const distance = (values, others) => Math.hypot(...values.map((value, at) => value - others[at]));
  /** How far a scale can move when it is stored in half precision. */
  const scaleError = (scale) => Math.max(Math.abs(scale) * 2 ** -11, 2 ** -25);

  test("Q8_0 is within half a step of every value, and reads back", () => {
    const property = fc.property(blocks, (values) => {
      const bytes = encode("Q8_0", values);
      const decoded = readBlock("Q8_0", bytes);
      const step = Math.abs(extremeOf(values)) / 127;
      const worst = Math.max(...decoded.map((value, at) => Math.abs(value - values[at])));
      expect(worst).toBeLessThanOrEqual(step / 2 + 127 * scaleError(step));
      expect(decodeQ8(bytes)).toEqual(Float32Array.from(decoded));
    });
    fc.assert(property, options);
  });

  test("Q4_0 is as close as ggml's reference rounding, and closer on the whole", () => {
    let [ours, theirs] = [0, 0];
    const property = fc.property(blocks, (values) => {
      const step = extremeOf(values) / -8;
      const reference = values.map((value) => step * Math.min(Math.round(value / step || 0), 7));
      const error = distance(values, readBlock("Q4_0", encode("Q4_0", values)));
      expect(error).toBeLessThanOrEqual(distance(values, reference) + 8 * Math.sqrt(32) * scaleError(2 * step));
      ours += error;
      theirs += distance(values, reference);
    });
    fc.assert(property, options);
    expect(ours).toBeLessThan(0.99 * theirs);
  });

  test.each(["Q8_0", "Q4_0"])("%s encodes each block on its own", (type) => {
    const property = fc.property(blocks, blocks, (first, second) => {
      const apart = Buffer.concat([encode(type, first), encode(type, second)]);
      expect(encode(type, Float32Array.of(...first, ...second))).toEqual(apart);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe.skipIf(lacks("SKILLGATE_TEST_MODEL", Boolean(modelFile)))("a real model", { tags: "model" }, () => {
  const brief = { maxTokens: 10 };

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
});
