import { join } from "node:path";
import { call } from "skillgate/testing";
import { describe, expect, test } from "vitest";
import { adapters, load } from "../support/adapters.js";
import { repository, skillFile, tempFolder } from "../support/files.js";
import { startAmap } from "../support/stand-ins/amap.js";
import { startOpenMeteo } from "../support/stand-ins/open-meteo.js";
import { useStandIn } from "../support/stand-ins/use-stand-in.js";

const atFirst = ["load_skill"];
const withFiles = [...atFirst, "unload_skill", "read_file"];
const withWeather = [...withFiles, "weather_query"];
const withMaps = [
  ...withWeather,
  "maps_geo",
  "maps_regeocode",
  "maps_ip_location",
  "maps_weather",
  "maps_text_search",
  "maps_around_search",
  "maps_search_detail",
  "maps_distance",
  "maps_direction_driving",
  "maps_direction_walking",
  "maps_direction_bicycling",
  "maps_direction_transit_integrated",
  "maps_schema_navi",
  "maps_schema_take_taxi",
  "maps_schema_personal_map",
];

/** `bound` has one list of tools for each model call of the turn. */
function expectTurn(turn, { bound, called, loadedSkills }) {
  expect(turn.modelCalls.map(({ tools }) => tools.toSorted())).toEqual(bound.map((tools) => tools.toSorted()));
  expect(turn.toolCalls.map(({ name, ok }) => (ok ? name : `${name} failed`))).toEqual(called);
  expect(turn.loadedSkills).toEqual(loadedSkills);
}

describe.each(adapters)("$name", ({ start }) => {
  test("six turns: load weather, ask twice, load maps, plan a route, name an unknown skill", async () => {
    const openMeteo = await useStandIn(startOpenMeteo);
    const amap = await useStandIn(startAmap);
    const chat = await start({ skills: [join(repository, "skills")] });
    const weatherOnly = ["weather-query"];
    const both = ["weather-query", "gaode-navigation"];

    const first = await chat.say("加载技能 weather_query", load("weather_query"), "已加载。");
    expectTurn(first, { bound: [atFirst, withWeather], called: ["load_skill"], loadedSkills: weatherOnly });
    expect(first.modelCalls[0].text).toContain("7-day forecast");
    expect(first.modelCalls[0].text).not.toContain("# Weather");
    expect(first.modelCalls[1].text).toContain("# Weather");
    expect(openMeteo.calls).toEqual([]);

    for (const [prompt, city, place, temperatureC] of [
      ["请查询北京天气", "北京", "北京市, 中国", 21.5],
      ["那上海的天气呢？", "上海", "上海, 上海市, 中国", 24.8],
    ]) {
      const turn = await chat.say(prompt, call("weather_query", { city }), "查到了。");
      expectTurn(turn, { bound: [withWeather, withWeather], called: ["weather_query"], loadedSkills: weatherOnly });
      expect(JSON.parse(turn.modelCalls[1].messages.at(-1).text)).toMatchObject({ place, now: { temperatureC } });
      expect(turn.modelCalls[1].text.match(/# Weather/g)).toHaveLength(1);
    }

    const fourth = await chat.say("加载技能 gaode_navigation", load("gaode_navigation"), "已加载。");
    expectTurn(fourth, { bound: [withWeather, withMaps], called: ["load_skill"], loadedSkills: both });
    expect(fourth.modelCalls[1].tools.length - fourth.modelCalls[0].tools.length).toBe(15);

    const fifth = await chat.say(
      "请帮我规划从北京到上海的导航路线",
      { calls: ["北京", "上海"].map((address) => ({ name: "maps_geo", args: { address } })) },
      ({ messages }) => {
        const [origin, destination] = messages.slice(-2).map(({ text }) => JSON.parse(text).results[0].location);
        return call("maps_direction_driving", { origin, destination });
      },
      "走京沪高速。",
    );
    expectTurn(fifth, {
      bound: [withMaps, withMaps, withMaps],
      called: ["maps_geo", "maps_geo", "maps_direction_driving"],
      loadedSkills: both,
    });
    expect(amap.calls).toHaveLength(3);
    expect(amap.calls[2].args).toEqual({ origin: "116.407387,39.904179", destination: "121.473667,31.230525" });
    expect(fifth.modelCalls[2].messages.at(-1).text).toContain("G2京沪高速");

    const sixth = await chat.say("加载技能 unknown_skill", load("unknown_skill"), "没有这个技能。");
    expectTurn(sixth, { bound: [withMaps, withMaps], called: ["load_skill failed"], loadedSkills: both });
    expect(sixth.toolCalls[0].result).toMatch(/unknown_skill.*(weather-query|gaode-navigation|railway-booking)/s);
    expect(JSON.stringify([sixth.messages, chat.model.calls])).not.toContain(amap.env.AMAP_MAPS_API_KEY);
  });

  test("a skill of only a SKILL.md and a weather.md is disclosed in three steps", async () => {
    const [body, data] = ["Look the city up in weather.md.", "| 北京 | 晴 | 25°C |\n"];
    const folder = tempFolder({ "weather/SKILL.md": skillFile("weather", body), "weather/weather.md": data });
    const chat = await start({ skills: [folder] });

    const turn = await chat.say(
      "北京天气怎么样？",
      load("weather"),
      call("read_file", { path: "skills/weather/weather.md" }),
      "北京晴，25°C。",
    );

    const withWorkspace = [...withFiles, "write_file", "edit_file", "search_files", "run_command"];
    expectTurn(turn, {
      bound: [atFirst, withWorkspace, withWorkspace],
      called: ["load_skill", "read_file"],
      loadedSkills: ["weather"],
    });
    const seen = (text) => turn.modelCalls.map((modelCall) => modelCall.text.includes(text));
    expect(seen("Use when asked about weather.")).toEqual([true, true, true]);
    expect(seen(body)).toEqual([false, true, true]);
    expect(seen("skills/weather/weather.md")).toEqual([false, true, true]);
    expect(seen(data)).toEqual([false, false, true]);
  });
});
