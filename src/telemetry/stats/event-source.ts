import type { Config } from "../../config/config.js";
import { SkillgateError, UsageError } from "../../util/errors.js";
import type { AgentEvent } from "../events.js";
import { readLogFiles } from "./file-events.js";

export interface EventFilter {
  /** Only events from this ISO time on. */
  since?: string;
  /** Only events whose trace starts with one of these, or whose thread is one. */
  ids?: string[];
  /** Lets the database leave out the texts that statistics do not need, which are most of its bytes. */
  omitTexts?: boolean;
  /** Only the end of the files, or of the table. */
  latest?: { bytes: number; rows: number };
}

/** Streams the logged events to `visit`, oldest first within each store. */
export type EventSource = (filter: EventFilter, visit: (event: AgentEvent) => void) => Promise<void>;

interface SourceOptions {
  isLocal?: boolean;
  warn(message: string): void;
}

/** The log in the home folder, and what `serve` has stored in DATABASE_URL. */
export function eventSource({ home, env }: Config, { isLocal, warn }: SourceOptions): EventSource {
  const warned = new Set<string>();
  return async (filter, visit) => {
    const checked = (event: AgentEvent): void => {
      if (event.v > 1) throw new SkillgateError(`A newer skillgate wrote this log (format ${event.v}), so upgrade.`);
      visit(event);
    };
    for (const path of await readLogFiles(home, filter, checked)) {
      if (!warned.has(path)) warn(`Skipped lines that are not valid events, in ${path}`);
      warned.add(path);
    }
    if (isLocal || !/^postgres(ql)?:/.test(env.DATABASE_URL ?? "")) return;
    await (await import("./database-events.js")).readDatabase(env.DATABASE_URL as string, filter, checked);
  };
}

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

/** Turns a span back from now, or a date, into an ISO time. A date with no zone is local. */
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
