import type { CaseRun, Comparison, PassRate } from "./result.js";

const Z = 1.959964;

export function passRate(passes: number, runs: number): PassRate {
  if (runs === 0) return { passes, runs, rate: null, interval: null };
  const rate = passes / runs;
  const centre = rate + Z ** 2 / (2 * runs);
  const reach = Z * Math.sqrt((rate * (1 - rate)) / runs + Z ** 2 / (4 * runs ** 2));
  const scale = 1 + Z ** 2 / runs;
  const interval: [number, number] = [
    passes === 0 ? 0 : (centre - reach) / scale,
    passes === runs ? 1 : (centre + reach) / scale,
  ];
  return { passes, runs, rate, interval };
}

export function passRateOf(runs: Pick<CaseRun, "verdict">[]): PassRate {
  const counted = runs.filter(({ verdict }) => verdict !== "errored");
  return passRate(counted.filter(({ verdict }) => verdict === "passed").length, counted.length);
}

/** A drop is a regression only if each rate lies outside the other's interval. A smaller one may be chance. */
export function compare(own: PassRate, other: PassRate): Comparison {
  const isRegression = (own.rate ?? 1) < (other.interval?.[0] ?? 0) && (other.rate ?? 0) > (own.interval?.[1] ?? 1);
  return { ...other, isRegression };
}
