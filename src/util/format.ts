const BAR_COLUMNS = 24;
const unmeasured = "–";
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export function count(value: number): string {
  return whole.format(value);
}

/** Writes a number in short form, such as 12.3K. */
export function compact(value: number): string {
  return short.format(value);
}

export function percent(rate: number | null): string {
  if (rate === null) return unmeasured;
  // One failure in a thousand must not read as 100%.
  return `${rate > 0 && rate < 1 ? Math.min(99, Math.max(1, Math.round(rate * 100))) : rate * 100}%`;
}

export function duration(milliseconds: number | null): string {
  if (milliseconds === null) return unmeasured;
  return milliseconds < 1000 ? `${Math.round(milliseconds)} ms` : `${Number((milliseconds / 1000).toFixed(1))} s`;
}

/** Writes an ISO time to the minute, such as "2026-01-31 09:05 UTC". */
export function moment(isoTime: string): string {
  return isoTime.replace(/T(\d\d:\d\d).*Z$/, " $1 UTC");
}

/** A text progress bar for a share from 0 to 1, such as `[######------]`. */
export function bar(share: number): string {
  return `[${"#".repeat(Math.floor(BAR_COLUMNS * Math.min(share, 1))).padEnd(BAR_COLUMNS, "-")}]`;
}
