import { readFileSync } from "node:fs";
import { join } from "node:path";
import { openCatalog } from "skillgate";
import { call, scenario } from "skillgate/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { repository } from "../support/files.js";
import { startAmap } from "../support/stand-ins/amap.js";
import { startOpenMeteo } from "../support/stand-ins/open-meteo.js";
import { startRailway } from "../support/stand-ins/railway.js";
import { serveHttp } from "../support/stand-ins/serve-http.js";
import { useStandIn } from "../support/stand-ins/use-stand-in.js";
import { shippedSkillsWith } from "../support/waiting.js";

const skills = join(repository, "skills");
const climateFile = "skills/weather-query/references/typical-climate.md";

/** Tries to load a skill. `use` then calls one tool and gives `{ ok, result }`. */
async function open(name, folder = skills) {
  const chat = await scenario({ skills: [folder] });
  onTestFinished(() => chat.close());
  const { toolCalls, loadedSkills, modelCalls } = await chat.say("Load it.", call("load_skill", { name }), "Done.");
  return {
    load: toolCalls[0],
    loadedSkills,
    tools: modelCalls[1].tools.filter((tool) => !["load_skill", "unload_skill", "read_file"].includes(tool)),
    use: async (tool, args) => (await chat.say("Use it.", call(tool, args), "Done.")).toolCalls[0],
  };
}

const failure = (pattern) => ({ ok: false, result: expect.stringMatching(pattern) });

test.each([
  ["weather-query", startOpenMeteo, []],
  ["gaode-navigation", startAmap, ["maps_schema_personal_map"]],
  ["railway-booking", startRailway, []],
])("%s pre-approves its look-up tools, and its instructions name only real tools", async (name, start, others) => {
  await useStandIn(start);
  const { tools } = await open(name);
  const [, frontMatter, body] = readFileSync(join(skills, name, "SKILL.md"), "utf8").split(/^---$/m);
  expect([...parse(frontMatter)["allowed-tools"].split(" "), ...others].sort()).toEqual(tools.toSorted());
  expect(tools).toEqual(expect.arrayContaining(body.match(/(?<=`)(maps_|get-|weather_)[\w-]+(?=`)/g)));
});

test.each([
  ["weather-query", "basic"],
  ["gaode-navigation", "business"],
  ["railway-booking", "business"],
  ["sql-analysis", "business"],
  ["trip-planner", "composite"],
])("%s has a version, and is in the %s layer", async (name, layer) => {
  const catalog = await openCatalog({ skills: [skills] });
  expect(catalog.find(name)).toMatchObject({ tags: [layer], version: expect.stringMatching(/^\d+\.\d+\.\d+$/) });
});

describe("weather-query", () => {
  test("gives the present weather, seven days and the credit", async () => {
    await useStandIn(startOpenMeteo);
    const { use } = await open("weather-query");
    const weather = JSON.parse((await use("weather_query", { city: "上海" })).result);
    expect(weather.now).toMatchObject({ condition: "light rain 小雨", temperatureC: 24.8, humidityPercent: 48 });
    expect(weather.days).toHaveLength(7);
    expect(weather.days[1]).toMatchObject({ lowC: 17, highC: 28, precipitationChancePercent: 80 });
    expect(weather.source).toContain("Open-Meteo");
    expect(weather.note).toBeUndefined();
  });

  test("resolves names as people type them", async () => {
    await useStandIn(startOpenMeteo);
    const { use } = await open("weather-query");
    for (const [city, place] of Object.entries({
      北京: "北京市, 中国",
      北京市: "北京市, 中国",
      中国北京: "北京市, 中国",
      上海市: "上海, 上海市, 中国",
      广东省深圳市: "深圳, 广东, 中国",
      "巴黎，法国": "巴黎, 法兰西岛, 法国",
      " Beijing ": "Beijing, China",
      "Paris, France": "Paris, Île-de-France, France",
      "paris, ile de france": "Paris, Île-de-France, France",
      "Paris, Texas, USA": "Paris, Texas, United States",
    })) {
      expect(JSON.parse((await use("weather_query", { city })).result).place, city).toBe(place);
    }
    expect(JSON.parse((await use("weather_query", { city: "北京, 重庆" })).result).note).toContain("village");
  });

  test("an unknown or missing city is not an outage", async () => {
    const { calls } = await useStandIn(startOpenMeteo);
    const { use } = await open("weather-query");
    expect(await use("weather_query", { city: " " })).toMatchObject(failure(/Ask the user which city/));
    expect(await use("weather_query", { city: "x".repeat(101) })).toMatchObject(failure(/at most 100/));
    expect(calls).toEqual([]);

    const unknown = await use("weather_query", { city: "Atlantis" });
    expect(unknown).toMatchObject(failure(/no place called "Atlantis"/));
    expect(unknown.result).not.toContain(climateFile);
    expect(await use("weather_query", { city: "Paris, Peru" })).toMatchObject(failure(/no place.*Paris, Texas/));
    expect(calls.map(({ name }) => name)).not.toContain("/v1/forecast");
  });

  test("an unreachable service points to typical climate, which can be read", async () => {
    await (await useStandIn(startOpenMeteo)).close();
    const { use } = await open("weather-query");
    const outage = await use("weather_query", { city: "北京" });
    expect(outage).toMatchObject(failure(/could not be reached \(ECONNREFUSED\).*never as today's weather/));
    const { result } = await use("read_file", { path: outage.result.match(/skills\/\S+\.md/)[0] });
    expect(result).toMatch(/Typical values, never today's weather.*北京 Beijing/s);
  });

  test.each([
    ["a rate limit", () => Response.json({ error: true, reason: "Limit" }, { status: 429 }), /HTTP 429 \(Limit\)/],
    ["a proxy's page", () => new Response("<html>", { status: 502 }), /HTTP 502/],
    ["an empty answer", () => Response.json({}), /no current weather/],
    ["silence", () => new Promise(() => undefined), /no answer in 2 s/, 2],
  ])("%s from the forecast is an outage", async (_case, answer, cause, seconds = 8) => {
    await useStandIn(startOpenMeteo);
    const broken = await serveHttp(answer);
    onTestFinished(broken.close);
    vi.stubEnv("OPEN_METEO_URL", broken.origin);
    const folder = shippedSkillsWith("weather-query/tools.ts", "requestSeconds = 8;", `requestSeconds = ${seconds};`);
    const outage = await (await open("weather-query", folder)).use("weather_query", { city: "Beijing" });
    expect(outage).toMatchObject(failure(cause));
    expect(outage.result).toContain(climateFile);
  });
});

describe("gaode-navigation", () => {
  test("a tool's failure reaches the model, and the next call works", async () => {
    await useStandIn(startAmap);
    const { use } = await open("gaode-navigation");
    expect(await use("maps_geo", { address: "不存在的地方" })).toMatchObject(failure(/Geocoding failed/));
    expect((await use("maps_geo", { address: "杭州" })).result).toContain("120.209903,30.246566");
  });

  test("a wrong key fails the load with Amap's reason, and is not shown", async () => {
    await useStandIn(startAmap);
    vi.stubEnv("AMAP_MAPS_API_KEY", "a-wrong-key-0123456789");
    const { load, loadedSkills } = await open("gaode-navigation");
    expect(load).toMatchObject(failure(/INVALID_USER_KEY/));
    expect(load.result).not.toContain("a-wrong-key");
    expect(loadedSkills).toEqual([]);
  });
});

describe("railway-booking", () => {
  test("goes from the date and station codes to tickets and stops", async () => {
    await useStandIn(startRailway);
    const { use } = await open("railway-booking");
    const date = (await use("get-current-date")).result;
    const codes = JSON.parse((await use("get-station-code-of-citys", { citys: "北京|上海" })).result);
    const [fromStation, toStation] = [codes.北京.station_code, codes.上海.station_code];
    const tickets = await use("get-tickets", { date, fromStation, toStation, trainFilterFlags: "G", limitedNum: 10 });
    expect(tickets.result).toContain("二等座: 有票 662元");
    const stops = await use("get-train-route-stations", {
      trainCode: tickets.result.match(/^G\d+/m)[0],
      departDate: date,
    });
    expect(stops.result).toContain("南京南");
  });

  test("the server's plain-text errors reach the model unchanged", async () => {
    await useStandIn(startRailway);
    const { use } = await open("railway-booking");
    const { result } = await use("get-tickets", { date: "2020-01-01", fromStation: "BJP", toStation: "SHH" });
    expect(result).toBe("Error: The date cannot be earlier than today.");
  });
});

describe.each([
  ["gaode-navigation", startAmap, "AMAP_MAPS_API_KEY"],
  ["railway-booking", startRailway, "RAILWAY_MCP_URL"],
])("%s does not load", (name, start, variable) => {
  test(`without ${variable}`, async () => {
    await useStandIn(start);
    vi.stubEnv(variable, undefined);
    expect(await open(name)).toMatchObject({ load: failure(variable), loadedSkills: [], tools: [] });
  });

  test("when its server is down", async () => {
    await (await useStandIn(start)).close();
    expect(await open(name)).toMatchObject({ load: failure(/ECONNREFUSED/), loadedSkills: [], tools: [] });
  });
});
