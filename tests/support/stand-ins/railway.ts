import { z } from "zod";
import { serveMcp } from "./serve-mcp.js";

const stations = [
  { station_code: "BJP", station_name: "北京", city: "北京" },
  { station_code: "VNP", station_name: "北京南", city: "北京" },
  { station_code: "SHH", station_name: "上海", city: "上海" },
  { station_code: "AOH", station_name: "上海虹桥", city: "上海" },
  { station_code: "HZH", station_name: "杭州", city: "杭州" },
];
const stationAt = (code) => stations.find((station) => station.station_code === code);
const stationFor = (given) =>
  stationAt(given) ?? stations.find(({ station_name }) => station_name === given.replace(/站$/, ""));
const brief = ({ station_code, station_name }) => ({ station_code, station_name });
const today = () => new Date().toLocaleDateString("sv-SE", { timeZone: "Asia/Shanghai" });

const codesOf = (names, isWanted) =>
  Object.fromEntries(
    names.split("|").map((name) => {
      const found = stations.find((station) => station.station_name === name && isWanted(station));
      return [name, found ? brief(found) : { error: "未检索到城市。" }];
    }),
  );

const date = z.string().length(10).describe("日期，yyyy-MM-dd");
// The real server can also answer in CSV or JSON. This one always answers in text.
const format = z.string().optional().describe("返回格式，默认为 text");
const journey = {
  format,
  date,
  fromStation: z.string().describe("出发地的中文名或 station_code"),
  toStation: z.string().describe("到达地的中文名或 station_code"),
  trainFilterFlags: z
    .string()
    .regex(/^[GDZTKOFS]*$/)
    .max(8)
    .optional()
    .describe("车型，如 G 为高铁"),
  earliestStartTime: z.number().min(0).max(24).optional(),
  latestStartTime: z.number().min(0).max(24).optional(),
  sortFlag: z.string().optional().describe("startTime、arriveTime 或 duration"),
  sortReverse: z.boolean().optional(),
  limitedNum: z.number().min(0).optional().describe("最多返回几条"),
};

// Like the real server, this reports failure as ordinary text, without `isError`.
function faultIn({ date, fromStation, toStation }) {
  if (date < today()) return "Error: The date cannot be earlier than today.";
  if (!stationFor(fromStation) || !stationFor(toStation)) return "Error: Station not found. ";
}

const tickets = `车次|出发站 -> 到达站|出发时间 -> 到达时间|历时
G1 北京南(telecode:VNP) -> 上海虹桥(telecode:AOH) 07:00 -> 11:29 历时：04:29
- 商务座: 剩余3张票 2331元
- 一等座: 无票 1060元
- 二等座: 有票 662元
`;

const stops = `G1次列车（高速 有空调）
站序|车站|车次|到达时间|出发时间|历时(hh:mm)
1|北京南|G1|----|07:00|当日到达 00:00
2|南京南|G1|10:23|10:25|当日到达 03:23
3|上海虹桥|G1|11:29|11:29|当日到达 04:29
`;

const tools = {
  "get-current-date": { description: "上海时区的今天，yyyy-MM-dd", run: today },
  "get-stations-code-in-city": {
    description: "列出一个城市所有车站的 station_code",
    input: { city: z.string().describe("中文城市名") },
    run({ city }) {
      const found = stations.filter((station) => station.city === city);
      return found.length > 0 ? found.map(brief) : "Error: City not found. ";
    },
  },
  "get-station-code-of-citys": {
    description: "查询代表城市的 station_code",
    input: { citys: z.string().describe("中文城市名，多个用 | 分隔") },
    run: ({ citys }) => codesOf(citys, (station) => station.station_name === station.city),
  },
  "get-station-code-by-names": {
    description: "按车站名查询 station_code",
    input: { stationNames: z.string().describe("中文车站名，多个用 | 分隔") },
    run: ({ stationNames }) => codesOf(stationNames, () => true),
  },
  "get-station-by-telecode": {
    description: "按三位字母编码查询车站",
    input: { stationTelecode: z.string() },
    run: ({ stationTelecode }) => stationAt(stationTelecode) ?? "Error: Station not found. ",
  },
  "get-tickets": {
    description: "查询直达列车的余票",
    input: journey,
    run(args) {
      const isServed = stationFor(args.fromStation)?.city === "北京" && stationFor(args.toStation)?.city === "上海";
      return faultIn(args) ?? (isServed ? tickets : "没有查询到相关车次信息");
    },
  },
  "get-interline-tickets": {
    description: "查询中转方案的余票",
    input: { ...journey, middleStation: z.string().optional(), showWZ: z.boolean().optional() },
    run: (args) => faultIn(args) ?? "很抱歉，未查到相关的列车余票。",
  },
  "get-train-route-stations": {
    description: "查询一趟列车的经停站",
    input: { trainCode: z.string().describe("车次，如 G1033"), departDate: date, format },
    run: ({ trainCode }) => (trainCode === "G1" ? stops : "很抱歉，未查询到对应车次。"),
  },
};

/** The 12306 MCP server as of 0.3.9: its eight tool names, with one made-up train from Beijing to Shanghai. */
export async function startRailway(answers = {}) {
  const { url, calls, close } = await serveMcp("12306-stand-in", tools, undefined, answers);
  return { env: { RAILWAY_MCP_URL: url }, calls, close };
}
