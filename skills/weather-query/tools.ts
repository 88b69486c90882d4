// Field names in these two types are Open-Meteo's.
interface Place {
  name: string;
  latitude: number;
  longitude: number;
  population?: number;
  country?: string;
  country_code?: string;
  admin1?: string;
  admin2?: string;
}

interface Forecast {
  timezone?: string;
  current?: Record<string, number | string | null>;
  daily?: Record<string, (number | string | null)[]>;
}

// Two requests in a row must fit in the tool's own deadline, so that a silent service still gets the advice below.
const requestSeconds = 8;
const maxCityLength = 100;

/** WMO weather codes. */
const conditions: Record<string, string> = {
  0: "clear 晴",
  1: "mainly clear 晴间多云",
  2: "partly cloudy 多云",
  3: "overcast 阴",
  45: "fog 雾",
  48: "freezing fog 冻雾",
  51: "light drizzle 小毛毛雨",
  53: "drizzle 毛毛雨",
  55: "dense drizzle 浓毛毛雨",
  56: "light freezing drizzle 轻冻毛毛雨",
  57: "freezing drizzle 冻毛毛雨",
  61: "light rain 小雨",
  63: "moderate rain 中雨",
  65: "heavy rain 大雨",
  66: "light freezing rain 小冻雨",
  67: "heavy freezing rain 强冻雨",
  71: "light snow 小雪",
  73: "moderate snow 中雪",
  75: "heavy snow 大雪",
  77: "snow grains 米雪",
  80: "light showers 小阵雨",
  81: "showers 阵雨",
  82: "violent showers 强阵雨",
  85: "light snow showers 小阵雪",
  86: "heavy snow showers 强阵雪",
  95: "thunderstorm 雷雨",
  96: "thunderstorm with hail 雷雨伴冰雹",
  99: "thunderstorm with heavy hail 雷雨伴强冰雹",
};

const countryCodes = new Map([
  ["usa", "us"],
  ["uk", "gb"],
]);

function unavailable(cause: string): Error {
  return new Error(
    `The weather service (Open-Meteo) is unavailable: ${cause}. Tell the user that there is no live weather. ` +
      "Then call read_file on skills/weather-query/references/typical-climate.md, " +
      "and give its figures as typical climate, never as today's weather.",
  );
}

async function getJson<Body>(
  origin: string,
  path: string,
  query: Record<string, string>,
  signal: AbortSignal,
): Promise<Body> {
  const deadline = AbortSignal.timeout(requestSeconds * 1000);
  let response: Response;
  let text: string;
  try {
    response = await fetch(`${origin.replace(/\/+$/, "")}${path}?${new URLSearchParams(query)}`, {
      signal: AbortSignal.any([signal, deadline]),
    });
    text = await response.text();
  } catch (error) {
    signal.throwIfAborted();
    const { message, cause } = error as Error & { cause?: NodeJS.ErrnoException };
    const why = deadline.aborted ? `no answer in ${requestSeconds} s` : (cause?.code ?? cause?.message ?? message);
    throw unavailable(`it could not be reached (${why})`);
  }
  let body: (Body & { reason?: string }) | null;
  try {
    body = JSON.parse(text);
  } catch {
    throw unavailable(`it answered HTTP ${response.status} with something other than JSON`);
  }
  if (!response.ok || !body)
    throw unavailable(`it answered HTTP ${response.status} (${body?.reason ?? "no reason given"})`);
  return body;
}

/** "Paris, France" and "广东省深圳市" both become the city, followed by the regions that it lies in. */
function splitCity(city: string): string[] {
  const text = city.normalize("NFKC").replace(/\s+/g, " ").trim();
  const chinese = /^(?:中国)?(?:(\p{sc=Han}{2,}?(?:省|自治区|市)) ?)?(\p{sc=Han}{2,})$/u.exec(text);
  return (chinese ? [chinese[2], chinese[1]] : text.split(",")).map((part) => part?.trim() ?? "").filter(Boolean);
}

function regionKey(region: string): string {
  const key = region
    .normalize("NFD")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "")
    .replace(/(省|市|(壮族|回族|维吾尔)?自治区)$/, "");
  return countryCodes.get(key) ?? key;
}

function liesIn(place: Place, region: string): boolean {
  return [place.country, place.country_code, place.admin1, place.admin2].some(
    (name) => name && regionKey(name) === regionKey(region),
  );
}

function fullName(place: Place): string {
  return [...new Set([place.name, place.admin1, place.country])].filter(Boolean).join(", ");
}

async function findPlace(city: string, signal: AbortSignal): Promise<Place> {
  if (city.length > maxCityLength) throw new Error(`A city name has at most ${maxCityLength} characters.`);
  const [name, ...regions] = splitCity(city);
  if (!name) throw new Error("No city was given. Ask the user which city they mean.");

  // The index has some cities only with 市 and some only without, and villages share their names: 北京 alone finds a
  // village near Chongqing. So look a Chinese name up both ways, and take the largest place.
  const isChinese = /\p{sc=Han}/u.test(name);
  const stem = name.replace(/(?<=..)[市区县]$/, "");
  const spellings = isChinese ? [name, stem === name ? `${name}市` : stem] : [name];
  const origin = process.env.OPEN_METEO_GEOCODING_URL || "https://geocoding-api.open-meteo.com";
  const language = /\p{sc=Han}/u.test(city) ? "zh" : "en";
  const answers = await Promise.all(
    spellings.map((spelling) =>
      getJson<{ results?: Place[] }>(origin, "/v1/search", { name: spelling, language, count: "100" }, signal),
    ),
  );
  const places = answers.flatMap((answer) => answer.results ?? []);
  if (isChinese) places.sort((a, b) => (b.population ?? 0) - (a.population ?? 0));

  const place = places.find((candidate) => regions.every((region) => liesIn(candidate, region)));
  if (place) return place;
  const others = [...new Set(places.map(fullName))].slice(0, 5).join("; ");
  const advice = others
    ? `It knows: ${others}. Use one of these`
    : 'Try the English name, as "City" or "City, Country"';
  throw new Error(`Open-Meteo knows no place called "${city.trim()}". ${advice}, or ask the user.`);
}

function conditionOf(code: unknown): string {
  return conditions[String(code)] ?? "unknown";
}

async function queryWeather({ city }: { city: string }, { signal }: { signal: AbortSignal }): Promise<object> {
  const place = await findPlace(city, signal);
  const { timezone, current, daily } = await getJson<Forecast>(
    process.env.OPEN_METEO_URL || "https://api.open-meteo.com",
    "/v1/forecast",
    {
      latitude: String(place.latitude),
      longitude: String(place.longitude),
      current: "temperature_2m,apparent_temperature,relative_humidity_2m,wind_speed_10m,weather_code",
      daily: "weather_code,temperature_2m_min,temperature_2m_max,precipitation_probability_max",
      timezone: "auto",
      forecast_days: "7",
    },
    signal,
  );
  if (typeof current?.temperature_2m !== "number") throw unavailable("its answer held no current weather");
  return {
    place: fullName(place),
    ...(!place.population && { note: "This may be a village. If a city was meant, call again with its English name." }),
    timezone,
    now: {
      localTime: current.time,
      condition: conditionOf(current.weather_code),
      temperatureC: current.temperature_2m,
      feelsLikeC: current.apparent_temperature,
      humidityPercent: current.relative_humidity_2m,
      windKmh: current.wind_speed_10m,
    },
    days: daily?.time?.map((date, day) => ({
      date,
      condition: conditionOf(daily.weather_code?.[day]),
      lowC: daily.temperature_2m_min?.[day],
      highC: daily.temperature_2m_max?.[day],
      precipitationChancePercent: daily.precipitation_probability_max?.[day],
    })),
    source: "Weather data by Open-Meteo.com (CC BY 4.0)",
  };
}

export default [
  {
    name: "weather_query",
    description: "Gets the current weather and a 7-day forecast for one city.",
    readOnly: true,
    timeoutSeconds: 2 * requestSeconds + 4,
    parameters: {
      type: "object",
      properties: {
        city: { type: "string", description: 'In Chinese or English, such as "北京" or "Paris, France"' },
      },
      required: ["city"],
    },
    run: queryWeather,
  },
];
