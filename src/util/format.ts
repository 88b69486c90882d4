const unmeasured = "–";
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export function count(value: number): string {
  return whole.format(value);
}

/** 12.3K, where there is little room. */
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

export function moment(isoTime: string): string {
  return isoTime.replace(/T(\d\d:\d\d).*Z$/, " $1 UTC");
}
