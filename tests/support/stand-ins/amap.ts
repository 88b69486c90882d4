import { z } from "zod";
import { serveMcp } from "./serve-mcp.js";

const key = "stand-in-amap-key";
const text = (description) => z.string().describe(description);
const point = (what) => text(`${what}，写作“经度,纬度”`);
const ends = { origin: point("起点"), destination: point("终点") };

const cities = [
  { city: "北京市", province: "北京市", citycode: "010", adcode: "110000", location: "116.407387,39.904179" },
  { city: "上海市", province: "上海市", citycode: "021", adcode: "310000", location: "121.473667,31.230525" },
  { city: "杭州市", province: "浙江省", citycode: "0571", adcode: "330100", location: "120.209903,30.246566" },
];
const poi = { id: "B000A8UIN8", name: "故宫博物院", address: "景山前街4号", typecode: "110201" };

function cityNamed(address, within = "") {
  const pinyin = { beijing: "北京", shanghai: "上海", hangzhou: "杭州" };
  const name = pinyin[address.toLowerCase()] ?? within + address;
  const found = cities.find(({ city, adcode }) => name.includes(city.slice(0, 2)) || name === adcode);
  if (!found) throw new Error("Geocoding failed: ENGINE_RESPONSE_DATA_ERROR");
  return found;
}

function coordinates(location) {
  const [longitude, latitude] = location.split(",").map(Number);
  if (!(Math.abs(longitude) <= 180 && Math.abs(latitude) <= 90)) throw new Error("Request failed: INVALID_PARAMS");
  return [longitude, latitude];
}

/** A rough road distance, so that an answer depends on the coordinates that were sent. */
function metresBetween(origin, destination) {
  const [from, to] = [coordinates(origin), coordinates(destination)];
  return Math.round(Math.hypot((from[0] - to[0]) * 0.82, from[1] - to[1]) * 126_000);
}

const leg = (metres, metresPerSecond) => ({
  distance: String(metres),
  duration: String(Math.round(metres / metresPerSecond)),
});

const directions = (description, road, metresPerSecond, limit = Number.POSITIVE_INFINITY) => ({
  description,
  input: ends,
  run({ origin, destination }) {
    const metres = metresBetween(origin, destination);
    if (metres > limit) throw new Error("Direction failed: OVER_DIRECTION_RANGE");
    const whole = leg(metres, metresPerSecond);
    const steps = [{ instruction: `沿${road}前行${Math.round(metres / 1000)}千米到达目的地`, road, ...whole }];
    return { origin, destination, paths: [{ ...whole, steps }] };
  },
});

const tools = {
  maps_geo: {
    description: "把地址或地标名称解析为经纬度坐标",
    input: { address: text("地址"), city: text("所在城市").optional() },
    run: ({ address, city = "" }) => ({ results: [{ country: "中国", ...cityNamed(address, city), level: "市" }] }),
  },
  maps_regeocode: {
    description: "查询一个坐标所在的行政区划",
    input: { location: point("坐标") },
    run({ location }) {
      const away = (city) => metresBetween(city.location, location);
      const { province, city } = cities.toSorted((a, b) => away(a) - away(b))[0];
      return { province, city, district: [] };
    },
  },
  maps_ip_location: {
    description: "查询 IP 地址所在的城市",
    input: { ip: text("IP 地址") },
    run: () => ({ province: "北京市", city: "北京市", adcode: "110000", rectangle: "116.01,39.66;116.78,40.21" }),
  },
  maps_weather: {
    description: "按城市名称或 adcode 查询天气预报",
    input: { city: text("城市名称或 adcode") },
    run: ({ city }) => ({
      city: cityNamed(city).city,
      forecasts: [{ date: "2026-05-01", dayweather: "晴", nightweather: "多云", daytemp: "24", nighttemp: "13" }],
    }),
  },
  maps_text_search: {
    description: "按关键词搜索地点（POI）",
    input: { keywords: text("关键词"), city: text("城市").optional(), citylimit: z.boolean().optional() },
    run: ({ keywords }) => ({ suggestion: { keywords: [] }, pois: poi.name.includes(keywords) ? [poi] : [] }),
  },
  maps_around_search: {
    description: "在一个坐标周围搜索地点（POI）",
    input: { keywords: text("关键词"), location: point("中心点"), radius: text("半径（米）").optional() },
    run: ({ location }) => ({ pois: metresBetween(location, cities[0].location) < 5000 ? [poi] : [] }),
  },
  maps_search_detail: {
    description: "按 POI ID 查询地点详情",
    input: { id: text("搜索结果中的 POI ID") },
    run({ id }) {
      if (id !== poi.id) throw new Error("Get poi detail failed: INVALID_PARAMS");
      return { ...poi, location: "116.397029,39.917839", city: "北京市", type: "风景名胜" };
    },
  },
  maps_distance: {
    description: "测量坐标之间的距离",
    input: {
      origins: point("起点（多个用 | 分隔）"),
      destination: point("终点"),
      type: text("0 直线，1 驾车，3 步行").optional(),
    },
    run: ({ origins, destination }) => ({
      results: origins.split("|").map((origin, index) => ({
        origin_id: String(index + 1),
        dest_id: "1",
        ...leg(metresBetween(origin, destination), 26),
      })),
    }),
  },
  maps_direction_driving: directions("按起终点坐标规划驾车路线", "G2京沪高速", 26),
  maps_direction_walking: directions("按起终点坐标规划步行路线，100 千米以内", "长安街", 1.25, 100_000),
  maps_direction_bicycling: directions("按起终点坐标规划骑行路线，500 千米以内", "长安街", 4, 500_000),
  maps_direction_transit_integrated: {
    description: "按起终点坐标规划公共交通（火车、公交、地铁）路线",
    input: { ...ends, city: text("起点城市"), cityd: text("终点城市") },
    run({ origin, destination }) {
      const { distance, duration } = leg(metresBetween(origin, destination), 60);
      const transits = [{ duration, walking_distance: "860", segments: [{ railway: { name: "G1", trip: "G1" } }] }];
      return { route: { origin, destination, distance, transits } };
    },
  },
  maps_schema_navi: {
    description: "生成在高德地图 App 中开始导航的链接",
    input: { lon: text("终点经度"), lat: text("终点纬度") },
    run: (args) => `amapuri://navi?${new URLSearchParams(args)}`,
  },
  maps_schema_take_taxi: {
    description: "生成在高德地图 App 中打车的链接",
    input: {
      slon: text("起点经度").optional(),
      slat: text("起点纬度").optional(),
      sname: text("起点名称").optional(),
      dlon: text("终点经度"),
      dlat: text("终点纬度"),
      dname: text("终点名称"),
    },
    run: (args) => `amapuri://drive/takeTaxi?${new URLSearchParams(args)}`,
  },
  maps_schema_personal_map: {
    description: "生成在高德地图 App 中展示行程的链接",
    input: {
      orgName: text("行程名称"),
      lineList: z.array(
        z.object({
          title: z.string(),
          pointInfoList: z.array(z.object({ name: z.string(), lon: z.number(), lat: z.number(), poiId: z.string() })),
        }),
      ),
    },
    run: () => "amapuri://workInAmap/createWithToken?polymericId=stand-in",
  },
};

/** Amap's hosted MCP server: its 15 tool names, with made-up data for Beijing, Shanghai and Hangzhou. */
export async function startAmap(answers = {}) {
  const { url, calls, close } = await serveMcp(
    "amap-stand-in",
    tools,
    (request) =>
      new URL(request.url).searchParams.get("key") === key
        ? undefined
        : Response.json({ status: "0", info: "INVALID_USER_KEY", infocode: "10001" }),
    answers,
  );
  return { env: { AMAP_MCP_URL: url, AMAP_MAPS_API_KEY: key }, calls, close };
}
