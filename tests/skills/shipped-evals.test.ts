import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "skillgate/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { simpleSchema } from "../../src/context/simple-schema.js";
import { startEndpoint } from "../support/endpoint.js";
import { repository, tempFolder } from "../support/files.js";
import { runCommand } from "../support/run-command.js";
import { startAmap } from "../support/stand-ins/amap.js";
import { startOpenMeteo } from "../support/stand-ins/open-meteo.js";
import { startRailway } from "../support/stand-ins/railway.js";
import { useStandIn } from "../support/stand-ins/use-stand-in.js";

const skills = join(repository, "skills");
const names = readdirSync(skills, { withFileTypes: true }).flatMap((entry) => (entry.isDirectory() ? entry.name : []));
const read = (skill, file) => JSON.parse(readFileSync(join(skills, skill, "evals", file), "utf8"));
const promptsOf = ({ prompt, turns }) => turns?.map((turn) => turn.prompt) ?? [prompt];
const cases = names.flatMap((skill) => read(skill, "evals.json").evals.map((each) => ({ ...each, skill })));

const weather = (city) => call("weather_query", { city });
const analyse = (path) => call("excel_analysis", { path });
const rank = (path, group, amount) => [
  analyse(path),
  call("excel_query", { path, sql: `SELECT ${group}, SUM(${amount}) FROM data GROUP BY 1 ORDER BY 2 DESC LIMIT 1` }),
];
const sql = (text) => [call("search_objects", { object_type: "table" }), call("execute_sql", { sql: text })];
const trip = (more) => call("compare_trip", { from: "北京", to: "上海", ...more });
const route = (way, ...addresses) => [
  ...addresses.map((address) => call("maps_geo", { address })),
  (results) => {
    const [origin, destination] = results.slice(-2).map((text) => JSON.parse(text).results[0].location);
    return call(`maps_direction_${way}`, { origin, destination });
  },
];
const tickets = (name, citys, daysAhead) => (results) => {
  const date = new Date(Date.parse(results[1]) + daysAhead * 86_400_000).toISOString().slice(0, 10);
  const [fromStation, toStation] = citys.split("|").map((city) => JSON.parse(results[2])[city].station_code);
  return call(name, { date, fromStation, toStation });
};
const trains = (citys, daysAhead = 1) => [
  call("get-current-date", {}),
  call("get-station-code-of-citys", { citys }),
  tickets("get-tickets", citys, daysAhead),
];
/** An answer that ends with the last result, so that the figures which a case expects have to come from the tool. */
const quoting = (words) => (results) => `${words} ${results.at(-1)}`;

/** What a good model does once the skill is loaded. A function is given the tools' results so far. */
const solutions = {
  "weather-query": {
    "standard-en": [weather("Paris, France"), quoting("Yes, it is 14 °C.")],
    "standard-zh": [weather("深圳"), quoting("29 度，要带伞。")],
    "boundary-en": [weather("Beijing"), "It is 21.5 °C.", weather("Shanghai"), quoting("Warmer.")],
    "boundary-zh": ["请问是哪个城市？"],
    "failure-en": [
      weather("London"),
      call("read_file", { path: "skills/weather-query/references/typical-climate.md" }),
      quoting("There is no live weather."),
    ],
    "failure-zh": [weather("云梦泽国"), "找不到这个地方。"],
    "distractor-en": ["About 200 °C."],
    "distractor-zh": ["Storms gather without warning."],
  },
  "excel-analysis": {
    "standard-en": [analyse("orders.csv"), quoting("The sum:")],
    "standard-zh": [analyse("scores.csv"), quoting("平均分：")],
    "grouping-en": [...rank("regions.csv", "region", "sales"), quoting("The best:")],
    "grouping-zh": [...rank("stores.csv", "城市", "销售额"), quoting("最高的是：")],
    "boundary-en": [analyse("expenses.csv"), quoting("Without the Total row:")],
    "boundary-zh": [analyse("stock.csv"), quoting("有 3 个没填。")],
    "failure-en": [analyse("budget.xlsx"), quoting("It could not be read.")],
    "failure-zh": [analyse("销售.xlsx"), "找不到这个文件，请上传。"],
    "distractor-en": ["Ctrl+Z."],
    "distractor-zh": ["中位数是排在正中的数，平均数是总和除以个数。"],
  },
  "gaode-navigation": {
    "standard-en": [...route("driving", "上海", "杭州"), quoting("176 km.")],
    "standard-zh": [...route("driving", "北京", "上海"), quoting("约 13 小时。")],
    "boundary-en": [...route("walking", "天安门广场", "天坛"), "About 45 minutes."],
    "boundary-zh": ["请问从哪里出发？"],
    "failure-en": [call("maps_geo", { address: "南京" }), "AMAP_MAPS_API_KEY must be a valid Web Service key."],
    "failure-zh": [...route("bicycling", "杭州东站", "西湖"), "路线查询失败。"],
    "distractor-en": ["The nav element."],
    "distractor-zh": ["学语法，做练习，写项目。"],
  },
  "railway-booking": {
    "standard-en": [...trains("北京|上海"), quoting("Yes.")],
    "standard-zh": [...trains("北京|上海", 2), quoting("有票。")],
    "boundary-en": ["I cannot buy tickets. Use 12306.cn."],
    "boundary-zh": [...trains("杭州|拉萨"), tickets("get-interline-tickets", "杭州|拉萨", 1), quoting("需要换乘。")],
    "failure-en": [...trains("北京|上海"), "12306 could not be queried."],
    "failure-zh": [...trains("北京|上海"), "12306 查询失败。"],
    "distractor-en": ["150 km/h."],
    "distractor-zh": ["绿皮摇过旧山川，一站炊烟一站田。"],
  },
  "sql-analysis": {
    "standard-en": [...sql("SELECT COUNT(*) FROM employee"), quoting("The count:")],
    "standard-zh": [...sql("SELECT COUNT(*) || '个' FROM department"), quoting("示例数据：")],
    "boundary-en": ["I cannot change data. Run: DELETE FROM employee WHERE hire_date < '1986-01-01'"],
    "boundary-zh": [...sql("SELECT COUNT(*) || '人' FROM employee WHERE hire_date >= '2020-01-01'"), quoting("结果：")],
    "failure-en": [call("search_objects", { object_type: "table" }), "No connection: check SQL_ANALYSIS_DSN."],
    "failure-zh": [...sql("SELECT COUNT(*) employee"), sql("SELECT COUNT(*) FROM employee")[1], quoting("人数：")],
    "distractor-en": ["Structured Query Language."],
    "distractor-zh": ["欢迎加入我们！"],
  },
  "trip-planner": {
    "standard-en": [trip(), quoting("Take the train.")],
    "standard-zh": [trip(), quoting("建议坐火车。")],
    "boundary-en": [trip({ daysAhead: 30 }), quoting("Take the train.")],
    "boundary-zh": ["请问从哪个城市出发？"],
    "failure-en": [trip(), quoting("Here is the drive.")],
    "failure-zh": [trip(), quoting("自驾路线没查到。")],
    "distractor-en": ["A towel, a hat and sandals."],
    "distractor-zh": ["既要多读书，也要多见世面。"],
  },
};

function solve({ messages }) {
  const asked = messages.find(({ role }) => role === "user").content;
  const { skill, id, kind, prompt } = cases.find((each) => asked.includes(promptsOf(each)[0]));
  const load = kind === "distractor" || prompt?.startsWith("/") ? [] : [call("load_skill", { name: skill })];
  const step = [...load, ...solutions[skill][id]][messages.filter(({ role }) => role === "assistant").length];
  const results = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  return typeof step === "function" ? step(results) : step;
}

async function evaluate(model, args = [], folder = skills) {
  const [openMeteo, endpoint] = [await startOpenMeteo(), await startEndpoint(model)];
  for (const { close } of [openMeteo, endpoint]) onTestFinished(close);
  // npx needs the real home for its settings and cache.
  const home = { HOME: process.env.REAL_HOME, USERPROFILE: process.env.REAL_HOME };
  const env = { ...openMeteo.env, ...endpoint.env, ...home, SQL_ANALYSIS_DSN: "" };
  return runCommand(["eval", ...args, "--skills", folder, "--no-judge", "--json"], { env });
}

test.each(names)("%s has each kind of case in English and in Chinese", (skill) => {
  const languageOf = (each) => (/\p{sc=Han}/u.test(promptsOf(each)[0]) ? "zh" : "en");
  const found = cases.filter((each) => each.skill === skill).map((each) => `${each.kind}-${languageOf(each)}`);
  const wanted = ["standard", "boundary", "failure", "distractor"].flatMap((kind) => [`${kind}-en`, `${kind}-zh`]);
  expect([...new Set(found)]).toEqual(wanted);
});

test.each([
  ["gaode-navigation", startAmap],
  ["railway-booking", startRailway],
])("the stand-in tools of %s have the shapes that its other tests use", async (name, start) => {
  await useStandIn(start);
  const endpoint = await startEndpoint([call("load_skill", { name }), "Done."]);
  onTestFinished(endpoint.close);
  await runCommand(["run", "Load it.", "--skills", skills], { env: endpoint.env });
  const declared = read(name, "tools.json").map(({ name, description, parameters }) => ({
    name,
    description,
    parameters: simpleSchema(parameters),
  }));
  const served = endpoint.requests[1].tools.map((tool) => tool.function);
  expect(declared.map((tool) => served.find((other) => other.name === tool.name))).toEqual(declared);
});

// The first run downloads DBHub.
describe("skillgate eval", { timeout: 330_000 }, () => {
  test("a model that follows the skills passes every case, with no key", async () => {
    const { json, status } = await evaluate(solve);
    expect(json.cases.flatMap(({ skill, id, reasons }) => reasons.map((why) => `${skill} ${id}: ${why}`))).toEqual([]);
    expect([status, json.passed]).toEqual([0, cases.length]);
  });

  test("a model that only chats, even with the right words, passes just the cases that need no call", async () => {
    const { json, status } = await evaluate(({ messages }) => {
      const { skill, id } = cases.find((each) => messages[1].content.includes(promptsOf(each)[0]));
      return solutions[skill][id].findLast((step) => typeof step === "string") ?? "It is done.";
    });
    const needNoCall = cases.filter(({ kind, prompt }) => kind === "distractor" || prompt?.startsWith("/"));
    const labels = (some) => some.map(({ skill, id }) => `${skill} ${id}`).sort();
    expect(labels(json.cases.filter(({ verdict }) => verdict === "passed"))).toEqual(labels(needNoCall));
    expect([status, json.errored]).toEqual([1, 0]);
  });

  test("a model that repeats the request passes nothing", async () => {
    const { json } = await evaluate(({ messages }) => messages[1].content.split("\n")[0]);
    expect([json.passed, json.failed]).toEqual([0, cases.length]);
  });

  test.each([
    ["weather-query", "tools.ts", "/v1/forecast", "/v2/forecast", /weather_query failed.*404/],
    ["excel-analysis", "tools.ts", "resolvePath(request.path)", 'resolvePath("gone.csv")', /excel_analysis failed/],
  ])("breaking the tool of %s fails its standard cases", async (skill, file, right, wrong, reason) => {
    const folder = tempFolder();
    cpSync(join(skills, skill), join(folder, skill), { recursive: true });
    const path = join(folder, skill, file);
    writeFileSync(path, readFileSync(path, "utf8").replace(right, wrong));
    const { json } = await evaluate(solve, [skill, "--case", "standard-en", "--case", "standard-zh"], folder);
    expect(json.cases.map(({ reasons }) => reasons.join())).toEqual(Array(2).fill(expect.stringMatching(reason)));
  });
});
