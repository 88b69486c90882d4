import { setTimeout as sleep } from "node:timers/promises";

type Call = <Result>(name: string, args: object) => Promise<Result>;

interface Request {
  from: string;
  to: string;
  date?: string;
  daysAhead?: number;
}

interface Trip {
  from: string;
  to: string;
  date: string;
}

interface Train {
  train: string;
  from: string;
  to: string;
  departs: string;
  arrives: string;
  minutes: number;
  /** The cheapest class that has tickets. */
  seat?: string;
  yuan?: number;
  soldOut?: true;
  notOnSaleYet?: true;
}

// Field names in these three types are Amap's and weather_query's. Amap's hosted and npm servers wrap results differently.
type Places = Partial<Record<"results" | "return", { location?: string }[]>>;
type Route = { paths?: { distance?: string; duration?: string }[]; route?: Route };
type Weather = { place: string; note?: string; days?: { date: string }[]; source: string };

const partSeconds = 20;
const listedTrains = 3;
const amapRetries = 2;
const dayMs = 86_400_000;

const trainLine =
  /^(\w+)\b.*? (\S+)\(telecode: ?\w+\) -> (\S+)\(telecode: ?\w+\) (\d\d:\d\d) -> (\d\d:\d\d) 历时：(\d+):(\d\d)/;
const seatLine = /^- (.+?): (\S+) ([\d.]+)元/gm;

function unexpected(tool: string, answer: unknown): Error {
  return new Error(`${tool} answered: ${typeof answer === "string" ? answer.trim() : JSON.stringify(answer)}`);
}

/** Amap limits calls per second, and says so with a code that has QPS in it, as an error or as an ordinary answer. */
async function askAmap<Result>(call: Call, tool: string, args: object): Promise<Result> {
  for (let retries = 0; ; retries++) {
    const attempt = call<Result>(tool, args);
    const said = await attempt.then((answer) => JSON.stringify(answer), String);
    if (retries === amapRetries || !/QPS_HAS_EXCEEDED/.test(said)) return attempt;
    await sleep(1000);
  }
}

async function driving({ from, to }: Trip, call: Call): Promise<object> {
  const [origin, destination] = await Promise.all(
    [from, to].map(async (address) => {
      const places = await askAmap<Places>(call, "maps_geo", { address });
      const location = (places?.results ?? places?.return)?.[0]?.location;
      if (!location) throw unexpected(`For ${address}, maps_geo`, places);
      return location;
    }),
  );
  const answer = await askAmap<Route>(call, "maps_direction_driving", { origin, destination });
  const path = (answer?.route ?? answer)?.paths?.[0];
  const [metres, seconds] = [Number(path?.distance), Number(path?.duration)];
  if (!(metres > 0 && seconds > 0)) throw unexpected("maps_direction_driving", answer);
  return { km: Math.round(metres / 1000), minutes: Math.round(seconds / 60) };
}

/** 12306 writes a line for each train, then a line for each class of seat. */
function parseTrains(text: string): Train[] {
  return text.split(/\n(?!- )/).flatMap((block): Train[] => {
    const [, train, from = "", to = "", departs = "", arrives = "", hours, minutes] = trainLine.exec(block) ?? [];
    // A cancelled train is listed as leaving at 24:00.
    if (!train || departs === "24:00") return [];
    const seats = [...block.matchAll(seatLine)];
    const [cheapest] = seats
      .filter(([, , left = ""]) => /^(有票|剩余)/.test(left))
      .map(([, seat = "", , yuan]) => ({ seat, yuan: Number(yuan) }))
      // Standing (无座) costs as much as a seat, so it loses a tie.
      .sort((a, b) => a.yuan - b.yuan || Number(a.seat === "无座") - Number(b.seat === "无座"));
    const duration = Number(hours) * 60 + Number(minutes);
    // 12306 shows * for seats whose sale has not opened.
    const isEarly = seats.some(([, , left = ""]) => left.startsWith("*"));
    const tickets = cheapest ?? (isEarly ? { notOnSaleYet: true as const } : { soldOut: true as const });
    return [{ train, from, to, departs, arrives, minutes: duration, ...tickets }];
  });
}

async function trains({ from, to, date }: Trip, call: Call): Promise<object> {
  // 12306 knows 深圳, but not 广东省深圳市.
  const cities = [from, to].map((city) => city.replace(/^.+?(省|自治区)(?=..)|(?<=..)[市站]$/g, ""));
  const codes = await call<Record<string, { station_code?: string }>>("get-station-code-of-citys", {
    citys: cities.join("|"),
  });
  const [fromStation, toStation] = cities.map((city) => codes?.[city]?.station_code);
  if (!fromStation || !toStation) throw unexpected("get-station-code-of-citys", codes);

  // Every train is asked for, since the cheapest is seldom among the fastest.
  const text = String(await call("get-tickets", { date, fromStation, toStation }));
  if (text.startsWith("没有查询到")) return { direct: 0, note: "No direct train, or the day is not on sale yet." };
  // A failure arrives as a successful call whose text starts with "Error:".
  const all = parseTrains(text).sort((a, b) => a.minutes - b.minutes);
  if (all.length === 0) throw unexpected("get-tickets", text);
  const onSale = all.filter((train) => train.seat);
  return {
    direct: all.length,
    withTickets: onSale.length,
    notOnSaleYet: all.filter((train) => train.notOnSaleYet).length || undefined,
    fastest: (onSale.length > 0 ? onSale : all).slice(0, listedTrains),
    cheapest: onSale.toSorted((a, b) => Number(a.yuan) - Number(b.yuan))[0],
  };
}

async function weather({ to, date }: Trip, call: Call): Promise<object> {
  const { place, note, days = [], source } = await call<Weather>("weather_query", { city: to });
  const day = days.find((each) => each.date === date);
  if (!day) throw new Error(`There is no forecast for ${date}: it covers 7 days.`);
  return { place, note, ...day, source };
}

function travelDate({ date, daysAhead }: Request): string {
  const today = new Date().toLocaleDateString("sv-SE", { timeZone: "Asia/Shanghai" });
  if (!date) return new Date(Date.parse(today) + (daysAhead ?? 1) * dayMs).toISOString().slice(0, 10);
  if (daysAhead !== undefined) throw new Error("Give date or daysAhead, not both.");
  if (new Date(date).toJSON()?.slice(0, 10) !== date) throw new Error(`"${date}" is not a date as yyyy-MM-dd.`);
  if (date < today) throw new Error(`${date} is in the past: today is ${today} in China.`);
  return date;
}

async function compareTrip(request: Request, context: { call: Call }): Promise<object> {
  const trip = { from: request.from.trim(), to: request.to.trim(), date: travelDate(request) };
  if (!trip.from || !trip.to || trip.from === trip.to)
    throw new Error("Two different cities are needed. Ask the user.");

  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<never>((_resolve, reject) => {
    timer = setTimeout(() => reject(new Error(`No answer in ${partSeconds} s.`)), partSeconds * 1000);
  });
  const found: Record<string, object> = {};
  const missing: Record<string, string> = {};
  await Promise.all(
    Object.entries({ driving, trains, weather }).map(async ([part, lookUp]) => {
      try {
        found[part] = await Promise.race([lookUp(trip, (name, args) => context.call(name, args)), deadline]);
      } catch (error) {
        missing[part] = (error as Error).message.slice(0, 400);
      }
    }),
  );
  clearTimeout(timer);

  if (Object.keys(found).length === 0) throw new Error(`Nothing could be looked up: ${JSON.stringify(missing)}`);
  return {
    ...trip,
    driving: found.driving,
    trains: found.trains,
    weather: found.weather,
    ...(Object.keys(missing).length > 0 && { missing }),
  };
}

export default [
  {
    name: "compare_trip",
    description: "Compares driving and direct trains between two cities in China, with the destination's weather.",
    readOnly: true,
    timeoutSeconds: partSeconds + 10,
    parameters: {
      type: "object",
      properties: {
        from: { type: "string", maxLength: 50, description: 'A city, in Chinese, such as "北京"' },
        to: { type: "string", maxLength: 50, description: "A city, in Chinese" },
        date: { type: "string", description: "yyyy-MM-dd" },
        daysAhead: { type: "integer", minimum: 0, maximum: 365, description: "In place of date: 0 is today" },
      },
      required: ["from", "to"],
    },
    run: compareTrip,
  },
];
