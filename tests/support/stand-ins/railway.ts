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
const journey = {
  date,
  fromStation: z.string().describe("出发地的 station_code"),
  toStation: z.string().describe("到达地的 station_code"),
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
  if (!stationAt(fromStation) || !stationAt(toStation)) return "Error: Station not found. ";
}

const tickets = `车次 | 出发站 -> 到达站 | 出发时间 -> 到达时间 | 历时
G1(实际车次train_no: 24000000G10L) 北京南(telecode: VNP) -> 上海虹桥(telecode: AOH) 07:00 -> 11:29 历时：04:29
- 商务座: 剩余3张票 2331元
- 一等座: 无票 1060元
- 二等座: 有票 662元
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
    input: { ...journey, csvFormat: z.boolean().optional() },
    run(args) {
      const isServed = stationAt(args.fromStation)?.city === "北京" && stationAt(args.toStation)?.city === "上海";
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
    input: {
      trainNo: z.string().describe("余票结果中的 train_no"),
      fromStationTelecode: z.string(),
      toStationTelecode: z.string(),
      departDate: date,
    },
    run: ({ trainNo }) =>
      trainNo === "24000000G10L"
        ? [
            { station_no: 1, station_name: "北京南", arrive_time: "07:00", stopover_time: "----" },
            { station_no: 2, station_name: "南京南", arrive_time: "10:23", stopover_time: "2分钟" },
            { station_no: 3, station_name: "上海虹桥", arrive_time: "11:29", stopover_time: "----" },
          ]
        : "未查询到相关车次信息。",
  },
};

/** The 12306 MCP server: its eight tool names, with one made-up train from Beijing to Shanghai. */
export async function startRailway(answers = {}) {
  const { url, calls, close } = await serveMcp("12306-stand-in", tools, undefined, answers);
  return { env: { RAILWAY_MCP_URL: url }, calls, close };
}
