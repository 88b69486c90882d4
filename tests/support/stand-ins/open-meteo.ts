import { serveHttp } from "./serve-http.js";

// Each name is [English, Chinese]. As in the real index, the capital is 北京市, and plain 北京 is a village.
const china = { country: ["China", "中国"], country_code: "CN" };
const unitedStates = { country: ["United States", "美国"], country_code: "US" };
const france = { country: ["France", "法国"], country_code: "FR" };
const places = [
  {
    name: ["Beijing", "北京市"],
    admin1: ["Beijing", "北京市"],
    ...china,
    at: [39.9075, 116.39723],
    population: 18960744,
    celsius: 21.5,
    code: 0,
  },
  {
    name: ["Beijing", "北京"],
    admin1: ["Chongqing", "重庆市"],
    ...china,
    at: [30.72608, 108.67483],
    celsius: 17,
    code: 45,
  },
  {
    name: ["Shanghai", "上海"],
    admin1: ["Shanghai", "上海市"],
    ...china,
    at: [31.22222, 121.45806],
    population: 24874500,
    celsius: 24.8,
    code: 61,
  },
  {
    name: ["Shenzhen", "深圳"],
    admin1: ["Guangdong", "广东"],
    ...china,
    at: [22.54554, 114.0683],
    population: 17494398,
    celsius: 29.1,
    code: 95,
  },
  {
    name: ["Paris", "巴黎"],
    admin1: ["Île-de-France", "法兰西岛"],
    ...france,
    at: [48.85341, 2.3488],
    population: 2138551,
    celsius: 14.2,
    code: 3,
  },
  {
    name: ["Paris", "巴黎"],
    admin1: ["Texas", "德克萨斯州"],
    ...unitedStates,
    at: [33.66094, -95.55551],
    population: 24782,
    celsius: 27.3,
    code: 1,
  },
];

function search({ name = "", language }) {
  const wanted = name.toLowerCase();
  const column = language === "zh" ? 1 : 0;
  // One character matches nothing, two match exactly, and more match a prefix.
  const matches = (known) => (wanted.length > 2 ? known.toLowerCase().startsWith(wanted) : known === wanted);
  const results = places
    .filter((place) => place.name.slice(0, column + 1).some(matches))
    .map((place) => ({
      id: places.indexOf(place) + 1,
      name: place.name[column],
      latitude: place.at[0],
      longitude: place.at[1],
      country_code: place.country_code,
      population: place.population,
      country: place.country[column],
      admin1: place.admin1[column],
    }));
  return Response.json({ ...(results.length > 0 && { results }), generationtime_ms: 0.5 });
}

function forecast({ latitude, longitude, current = "", daily = "", forecast_days = 7 }) {
  const place = places.find(({ at }) => at[0] === Number(latitude) && at[1] === Number(longitude));
  if (!place) return refusal("The stand-in has no data for these coordinates");
  const now = {
    temperature_2m: place.celsius,
    apparent_temperature: place.celsius - 1,
    relative_humidity_2m: 48,
    wind_speed_10m: 9.4,
    weather_code: place.code,
  };
  const day = {
    temperature_2m_max: Math.round(place.celsius + 3),
    temperature_2m_min: Math.round(place.celsius - 8),
    precipitation_probability_max: place.code > 50 ? 80 : 5,
    weather_code: place.code,
  };
  const [nowNames, dayNames] = [current, daily].map((list) => list.split(",").filter(Boolean));
  const unknown = nowNames.find((name) => !(name in now)) ?? dayNames.find((name) => !(name in day));
  if (unknown) return refusal(`Invalid weather variable ${unknown}`);
  const dates = Array.from({ length: Number(forecast_days) }, (_, index) =>
    new Date(Date.now() + index * 86_400_000).toISOString().slice(0, 10),
  );
  return Response.json({
    latitude: place.at[0],
    longitude: place.at[1],
    timezone: "GMT",
    current: {
      time: `${dates[0]}T12:00`,
      interval: 900,
      ...Object.fromEntries(nowNames.map((name) => [name, now[name]])),
    },
    daily: { time: dates, ...Object.fromEntries(dayNames.map((name) => [name, dates.map(() => day[name])])) },
  });
}

const refusal = (reason, status = 400) => Response.json({ error: true, reason }, { status });

/** Open-Meteo's geocoding and forecast, with made-up weather. Calls are recorded as `{ name: path, args: query }`. */
export async function startOpenMeteo() {
  const calls = [];
  const { origin, close } = await serveHttp((request) => {
    const { pathname, searchParams } = new URL(request.url);
    const args = Object.fromEntries(searchParams);
    calls.push({ name: pathname, args });
    return { "/v1/search": search, "/v1/forecast": forecast }[pathname]?.(args) ?? refusal("Not Found", 404);
  });
  return { env: { OPEN_METEO_URL: origin, OPEN_METEO_GEOCODING_URL: origin }, calls, close };
}
