import { join } from "node:path";
import { call } from "skillgate/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { adapters, load } from "../support/adapters.js";
import { repository } from "../support/files.js";
import { startAmap } from "../support/stand-ins/amap.js";
import { startOpenMeteo } from "../support/stand-ins/open-meteo.js";
import { startRailway } from "../support/stand-ins/railway.js";
import { serveHttp } from "../support/stand-ins/serve-http.js";
import { useStandIn } from "../support/stand-ins/use-stand-in.js";
import { shippedSkillsWith } from "../support/waiting.js";

const skills = [join(repository, "skills")];
const question = "明天从北京去上海，开车还是坐火车？";
const trip = { from: "北京市", to: "上海" };
const tomorrow = () => new Date(Date.now() + 86_400_000).toLocaleDateString("sv-SE", { timeZone: "Asia/Shanghai" });
const never = () => new Promise(() => undefined);
const together = (...steps) => ({ calls: steps.flatMap(({ calls }) => calls) });

const parts = {
  driving: { km: 1212, minutes: 777 },
  trains: { direct: 1, fastest: [{ train: "G1", from: "北京南", departs: "07:00", minutes: 269, yuan: 662 }] },
  weather: { condition: "light rain 小雨", highC: 28, source: expect.stringContaining("Open-Meteo") },
};

const startServices = async (answers = {}) => ({
  driving: await useStandIn(() => startAmap(answers)),
  trains: await useStandIn(() => startRailway(answers)),
  weather: await useStandIn(startOpenMeteo),
});

const compare = async (chat, args = trip) =>
  (await chat.say(`/trip-planner ${question}`, call("compare_trip", args), "Done.")).toolCalls.at(-1);

function expectAllBut(lost, { result }, cause = /./) {
  const { [lost]: _lost, ...rest } = parts;
  const comparison = JSON.parse(result);
  expect(comparison).toMatchObject(rest);
  expect(comparison).not.toHaveProperty(lost);
  expect(comparison.missing).toEqual({ [lost]: expect.stringMatching(cause) });
}

describe.each(adapters)("$name", ({ start }) => {
  test("takes 3 model calls, or 2 with /trip-planner", async () => {
    await startServices();
    const chat = await start({ skills });
    const turn = await chat.say(question, load("trip-planner"), call("compare_trip", trip), "坐高铁。");
    expect(turn.modelCalls).toHaveLength(3);
    const { result } = turn.toolCalls[1];
    expect(JSON.parse(result)).toMatchObject({ ...parts, date: tomorrow() });
    expect(result).not.toContain("missing");
    expect(result.length).toBeLessThan(700);

    chat.newThread();
    const direct = await chat.say(`/trip-planner ${question}`, call("compare_trip", trip), "坐高铁。");
    expect(direct.modelCalls).toHaveLength(2);
    expect(direct.toolCalls.at(-1).result).toBe(result);
  });

  test("the same job takes 4 model calls tool by tool, with every independent call in parallel", async () => {
    await startServices();
    const chat = await start({ skills });
    const turn = await chat.say(
      question,
      together(load("gaode-navigation"), load("railway-booking"), load("weather-query")),
      together(
        call("weather_query", { city: "上海" }),
        call("maps_geo", { address: "北京" }),
        call("maps_geo", { address: "上海" }),
        call("get-station-code-of-citys", { citys: "北京|上海" }),
        call("get-current-date"),
      ),
      ({ messages }) => {
        const [from, to, codes] = messages.slice(-4, -1).map(({ text }) => JSON.parse(text));
        const [fromStation, toStation] = [codes.北京.station_code, codes.上海.station_code];
        return together(
          call("maps_direction_driving", { origin: from.results[0].location, destination: to.results[0].location }),
          call("get-tickets", { date: tomorrow(), fromStation, toStation }),
        );
      },
      "坐高铁。",
    );
    expect(turn.modelCalls).toHaveLength(4);
    expect(turn.toolCalls.map(({ ok }) => ok)).toEqual(Array(10).fill(true));
    expect(turn.toolCalls.at(-1).result).toContain("G1");
  });

  describe.each(Object.keys(parts))("without %s, it gives the rest", (part) => {
    test("when the service is down at load", async () => {
      await (await startServices())[part].close();
      expectAllBut(part, await compare(await start({ skills })));
    });

    test("when it goes down after the load", async () => {
      const services = await startServices();
      const chat = await start({ skills });
      await chat.say("Load it.", load("trip-planner"), "Loaded.");
      await services[part].close();
      expectAllBut(part, await compare(chat));
    });
  });

  test.each([
    ["driving", "AMAP_MAPS_API_KEY"],
    ["trains", "RAILWAY_MCP_URL"],
  ])("%s is missing without %s", async (part, variable) => {
    await startServices();
    vi.stubEnv(variable, undefined);
    expectAllBut(part, await compare(await start({ skills })), variable);
  });

  test("a service that hangs is given up on, before the tool's own deadline", async () => {
    await startServices({ "get-tickets": never });
    const impatient = shippedSkillsWith("trip-planner/tools.ts", "partSeconds = 20;", "partSeconds = 4;");
    expectAllBut("trains", await compare(await start({ skills: [impatient] })), /No answer in 4 s/);
  });

  test("a service that hangs at load is left out", async () => {
    await startServices();
    const silent = await serveHttp(never);
    onTestFinished(silent.close);
    vi.stubEnv("AMAP_MCP_URL", silent.origin);
    const impatient = shippedSkillsWith("gaode-navigation/mcp.json", 'TimeoutSeconds": 20,', 'TimeoutSeconds": 1,');
    expectAllBut("driving", await compare(await start({ skills: [impatient] })));
  });
});

describe("compare_trip", () => {
  async function answerWith(answers, args) {
    await startServices(answers);
    return compare(await adapters[0].start({ skills }), args);
  }

  test("12306's plain-text error is a failure, and an empty list is not", async () => {
    const text = "Error: get cookie failed. Check your network.";
    expectAllBut("trains", await answerWith({ "get-tickets": () => text }), text);
    const { result } = await answerWith({}, { from: "杭州", to: "上海" });
    expect(JSON.parse(result).trains.direct).toBe(0);
  });

  test("picks the fastest and the cheapest of the trains that have tickets", async () => {
    const line = (train, departs, takes, ...seats) =>
      [
        `${train}(实际车次train_no: 24000) 北京(telecode: BJP) -> 上海(telecode: SHH) ${departs} -> 12:00 历时：${takes}`,
        ...seats,
      ].join("\n- ");
    const tickets = [
      "车次 | 出发站 -> 到达站 | 出发时间 -> 到达时间 | 历时",
      line("1461", "11:59", "18:46", "无座: 有票 156.5元", "硬座: 剩余2张票 156.5元"),
      line("G3", "07:40", "04:20", "二等座: 无票需候补 667元"),
      line("G9", "24:00", "99:59"),
      line("G5", "07:20", "04:40", "一等座: 剩余3张票 1060元", "二等座: 无票 662元"),
    ].join("\n");
    expect(JSON.parse((await answerWith({ "get-tickets": () => tickets })).result).trains).toMatchObject({
      direct: 3,
      withTickets: 2,
      fastest: [{ train: "G5", seat: "一等座", yuan: 1060 }, { train: "1461" }],
      cheapest: { train: "1461", minutes: 1126, seat: "硬座", yuan: 156.5 },
    });
  });

  test("seats of * are not on sale yet, and not sold out", async () => {
    const tickets = "G1 北京南(telecode:VNP) -> 上海虹桥(telecode:AOH) 07:00 -> 11:29 历时：04:29\n- 二等座: *票 662元";
    const { result } = await answerWith({ "get-tickets": () => tickets });
    expect(JSON.parse(result).trains).toMatchObject({ notOnSaleYet: 1, fastest: [{ notOnSaleYet: true }] });
    expect(result).not.toContain("soldOut");
  });

  test("Amap's limit of calls per second is waited out", async () => {
    const maps_direction_driving = vi
      .fn(() => ({ paths: [{ distance: "5000", duration: "600" }] }))
      .mockImplementationOnce(() => Promise.reject(new Error("API 调用失败：CUQPS_HAS_EXCEEDED_THE_LIMIT")));
    const { result } = await answerWith({ maps_direction_driving });
    expect(JSON.parse(result).driving).toEqual({ km: 5, minutes: 10 });
  });

  test("reads the shapes of Amap's npm server too", async () => {
    const { result } = await answerWith({
      maps_geo: () => ({ return: [{ location: "116,39" }] }),
      maps_direction_driving: () => ({ route: { paths: [{ distance: "5000", duration: "600" }] } }),
    });
    expect(JSON.parse(result).driving).toEqual({ km: 5, minutes: 10 });
  });

  test("a day past the forecast has no weather", async () => {
    expectAllBut("weather", await answerWith({}, { ...trip, daysAhead: 10 }), /no forecast/);
  });

  test.each([
    [{ date: "2020-01-01" }, /in the past/],
    [{ date: "2099-02-30" }, /not a date/],
    [{ date: "明天" }, /not a date/],
    [{ to: "北京市" }, /Two different cities/],
    [{ from: "无此地", to: "亚特兰蒂斯" }, /Nothing could be looked up.*driving/],
  ])("refuses %o", async (args, cause) => {
    expect(await answerWith({}, { ...trip, ...args })).toMatchObject({
      ok: false,
      result: expect.stringMatching(cause),
    });
  });
});
