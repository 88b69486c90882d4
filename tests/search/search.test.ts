import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { openCatalog } from "../../src/adapters/open-catalog.js";
import { Catalog } from "../../src/catalog/catalog.js";
import { loadConfig } from "../../src/config/config.js";
import { englishModel, modelId } from "../../src/models/hub/pinned-models.js";
import { bestPlaces } from "../../src/search/ranking.js";
import { SkillSearch } from "../../src/search/skill-search.js";
import { RecentQuality } from "../../src/telemetry/stats/recent-quality.js";
import { repository, tempFolder, writeFiles } from "../support/files.js";
import { lacks } from "../support/programs.js";
import { runCommand } from "../support/run-command.js";
import { serveHttp } from "../support/stand-ins/serve-http.js";

const skill = (name, description, extra = "", body = "Steps.") => ({
  [`${name}/SKILL.md`]: `---\nname: ${name}\ndescription: ${description}\n${extra}\n---\n${body}\n`,
});
const library = () =>
  tempFolder({
    ...skill("forecast", "Gets the weather for a city.", "metadata:\n  tags: meteorology"),
    ...skill("invoices", "Sends bills to customers.", "when_to_use: chasing debts", "Mind the reverse charge."),
    ...skill("trains", "查询火车票和余票。"),
    ...skill("secret", "Gets the weather for a spy.", "disable-model-invocation: true"),
  });
const names = (results) => results.map((result) => result.name ?? result.skill.name);

async function open(options) {
  const catalog = await openCatalog(options);
  onTestFinished(() => catalog.close());
  return catalog;
}

function searchOver(options, knownToolNames = undefined) {
  const config = loadConfig(options);
  const search = new SkillSearch(new Catalog(config), config, new RecentQuality(config), knownToolNames);
  onTestFinished(() => search.close());
  return search;
}

/** An embeddings endpoint that knows two subjects. `before` may stall it or answer in its place. */
async function startEmbeddings(before = async () => undefined) {
  const seen = { texts: [], keys: [] };
  const server = await serveHttp(async (request) => {
    const { input } = await request.json();
    seen.texts.push(...input);
    seen.keys.push(request.headers.get("authorization"));
    const vectorOf = (text) => [Number(/weather|umbrella/.test(text)), Number(/bills|money/.test(text)), 0.01];
    const data = input.map((text, index) => ({ index, embedding: vectorOf(text) })).reverse();
    return (await before()) ?? Response.json({ data });
  });
  onTestFinished(() => server.close());
  return { ...seen, embeddings: { model: "stand-in", baseUrl: server.origin } };
}

let warnings: string[];
beforeEach(() => {
  warnings = [];
  vi.spyOn(console, "error").mockImplementation((line) => warnings.push(line));
  vi.stubEnv("XDG_CACHE_HOME", tempFolder());
});
afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

describe("by words", () => {
  test.each([
    ["a name", "invoice", "invoices"],
    ["another form of a word", "billing a customer", "invoices"],
    ["a trigger", "debts", "invoices"],
    ["a tag", "meteorology", "forecast"],
    ["the body", "reverse charge", "invoices"],
    ["Chinese", "还有火车票吗", "trains"],
    ["full-width letters, and no hidden skill", "ＷＥＡＴＨＥＲ", "forecast"],
    ["the end of a long paste", `${"lorem ipsum ".repeat(500_000)} weather?`, "forecast"],
  ])("finds %s", async (_, query, name) => {
    expect(names(await (await open({ skills: [library()] })).search(query))).toEqual([name]);
  });

  test("finds a skill by the names of its tools", async () => {
    const search = searchOver({ skills: [library()] }, ({ name }) => (name === "trains" ? ["getStationCode"] : []));
    expect(names(await search.rank("station", 5))).toEqual(["trains"]);
  });

  test("gives nothing without evidence, and refuses a wrong limit", async () => {
    const catalog = await open({ skills: [library()] });
    for (const query of ["", "the", "zebra", "(.*"]) expect(await catalog.search(query)).toEqual([]);
    await expect(catalog.search("weather", { limit: 0 })).rejects.toThrow("limit");
  });

  test("follows edits and removals", async () => {
    const folder = library();
    const catalog = await open({ skills: [folder] });
    expect(names(await catalog.search("weather"))).toEqual(["forecast"]);
    rmSync(join(folder, "forecast"), { recursive: true });
    writeFiles(folder, skill("trains", "Weather on the line."));
    await expect.poll(async () => names(await catalog.search("weather")), { timeout: 5000 }).toEqual(["trains"]);
  });

  test("picks the best as a full sort would", () => {
    const scoreLists = fc.array(fc.integer({ min: 0, max: 9 }), { size: "medium" });
    const property = fc.property(scoreLists, fc.integer({ min: 1, max: 12 }), (scores, limit) => {
      const sorted = [...scores.keys()].filter((at) => scores[at]).sort((a, b) => scores[b] - scores[a]);
      expect(bestPlaces(Float32Array.from(scores), limit)).toEqual(sorted.slice(0, limit));
    });
    fc.assert(property, { seed: 1 });
  });
});

test.each([
  ["请查询北京天气", "weather-query"],
  ["What is the weather in Paris?", "weather-query"],
  ["高铁还有余票吗", "railway-booking"],
  ["统计这个表格", "excel-analysis"],
  ["你好", undefined],
  ["写一首关于下雨的诗", undefined],
  ["Write a poem about my cat", undefined],
  ["统计", undefined],
])("among the shipped skills, %s is surely for %s", async (request, name) => {
  expect((await searchOver({ skills: [join(repository, "skills")] }).sureMatch(request))?.name).toBe(name);
});

describe("with an embeddings endpoint", () => {
  test("finds by meaning, and embeds each text once across catalogs and edits", async () => {
    const { embeddings, texts } = await startEmbeddings();
    const folder = library();
    const onProgress = vi.fn();
    const first = await open({ skills: [folder], embeddings });
    expect(names(await first.search("umbrella", { onProgress }))).toEqual(["forecast"]);
    expect(onProgress).toHaveBeenLastCalledWith({ task: "embed", model: "stand-in", done: 3, total: 3 });
    expect(texts.splice(0).join()).not.toContain("spy");

    writeFiles(folder, skill("trains", "Timetables."));
    expect(names(await (await open({ skills: [folder], embeddings })).search("money"))).toEqual(["invoices"]);
    expect(texts).toEqual(["trains: Timetables.", "money"]);
  });

  test("the agent goes by words until the vectors are there, and when its request's vector is late", async () => {
    let release = () => undefined;
    let gate = new Promise((resolve) => {
      release = () => resolve(undefined);
    });
    const { embeddings } = await startEmbeddings(() => gate);
    const search = searchOver({ skills: [library()], embeddings });
    expect(names(await search.rank("bills for an umbrella", 5))).toEqual(["invoices"]);
    release();
    await expect.poll(async () => names(await search.rank("umbrella", 5)), { timeout: 5000 }).toEqual(["forecast"]);
    gate = new Promise(() => undefined);
    expect(names(await search.rank("debts for an umbrella", 5))).toEqual(["invoices"]);
  });

  test.each([
    ["HTTP 401", () => new Response("bad key sk-123456789", { status: 401 })],
    ["a vector for each text", () => Response.json({ data: [] })],
  ])("a failure leaves search by words, and is told once: %s", async (reason, answer) => {
    const { embeddings } = await startEmbeddings(async () => answer());
    const catalog = await open({ skills: [library()], embeddings });
    expect(names(await catalog.search("weather"))).toEqual(["forecast"]);
    expect(names(await catalog.search("bills"))).toEqual(["invoices"]);
    expect(warnings).toEqual([expect.stringContaining(reason)]);
    expect(warnings[0]).not.toContain("sk-123456789");
  });

  test("the chat endpoint gets no text unless it is named, and its key goes nowhere else", async () => {
    const [chat, other] = [await startEmbeddings(), await startEmbeddings()];
    vi.stubEnv("OPENAI_BASE_URL", chat.embeddings.baseUrl);
    vi.stubEnv("OPENAI_API_KEY", "chat-key");
    const searchWith = async (embeddings) => (await open({ skills: [library()], embeddings })).search("weather");
    await searchWith("local");
    await searchWith(other.embeddings);
    expect([chat.texts, new Set(other.keys)]).toEqual([[], new Set([null])]);
    await searchWith({ model: "stand-in" });
    expect(new Set(chat.keys)).toEqual(new Set(["Bearer chat-key"]));
  }, 60_000);
});

test("a download resumes, and one with the wrong checksum is discarded", async () => {
  const ranges = [];
  const hub = await serveHttp((request) => {
    ranges.push(request.headers.get("range"));
    return new Response("5678", { status: 206 });
  });
  onTestFinished(() => hub.close());
  vi.stubEnv("MODEL_ENDPOINT", hub.origin);
  const downloads = join(loadConfig().cacheFolder, "models", `${modelId(englishModel)}.download`);
  mkdirSync(downloads, { recursive: true });
  writeFileSync(join(downloads, "config.json"), "1234");
  const catalog = await open({ skills: [tempFolder(skill("forecast", "Weather."))], embeddings: "local" });
  expect(names(await catalog.search("weather"))).toEqual(["forecast"]);
  expect([ranges, warnings, readdirSync(downloads)]).toEqual([["bytes=4-"], [expect.stringContaining("checksum")], []]);
}, 60_000);

const cache = process.env.SKILLGATE_TEST_CACHE ?? "";
test.skipIf(lacks("SKILLGATE_TEST_CACHE", existsSync(cache)))(
  "the local models find by meaning, in English, in Chinese and across them",
  { tags: "model" },
  async () => {
    vi.stubEnv("XDG_CACHE_HOME", cache);
    const folder = writeFiles(library(), skill("photos", "Crops and resizes pictures."));
    const catalog = await open({ skills: [folder], embeddings: "local" });
    const best = async (query) => (await catalog.search(query))[0]?.name;
    expect(await best("Will it rain tomorrow?")).toBe("forecast");
    expect(await best("明天会下雨吗")).toBe("forecast");
    expect(await best("给客户发账单")).toBe("invoices");
    expect(await best("坐高铁去上海")).toBe("trains");
    expect(warnings).toEqual([]);
  },
);

test("skillgate search prints matches, and refuses a wrong limit", async () => {
  const folder = library();
  const { json } = await runCommand(["search", "weather and bills", "--limit", "1", "--json", "--skills", folder]);
  expect(json.skills).toEqual([
    { name: expect.any(String), description: expect.any(String), path: expect.any(String), score: expect.any(Number) },
  ]);
  expect((await runCommand(["search", "weather", "--skills", folder])).stdout).toBe(
    "forecast  Gets the weather for a city.\n",
  );
  expect(await runCommand(["search", "weather", "--limit", "x", "--skills", folder])).toMatchObject({ status: 2 });
}, 30_000);
