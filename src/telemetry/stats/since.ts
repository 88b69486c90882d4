import { UsageError } from "../../util/errors.js";

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

/** A span back from now, or a date, as an ISO time. A date with no zone is local. */
export function parseSince(text: string): string {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([smhdw])$/i.exec(text.trim()) ?? [];
  const [, year, month = "", day = "", clock = "00:00"] =
    /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ](.+))?$/.exec(text.trim()) ?? [];
  const time = amount
    ? new Date(Date.now() - Number(amount) * 1000 * (UNIT_SECONDS[unit.toLowerCase()] as number))
    : new Date(year ? `${year}-${month.padStart(2, "0")}-${day.padStart(2, "0")}T${clock}` : Number.NaN);
  // `Date` takes 31 February for a day in March.
  const isPastMonth = Number(day) > new Date(Number(year), Number(month), 0).getDate();
  if (!(time.getTime() >= 0) || isPastMonth)
    throw new UsageError(`--since takes a span such as 30m, 24h or 7d, or a date such as 2027-01-31, not "${text}".`);
  return time.toISOString();
}
