import type { CaseRun, PassRate } from "../evals/result.js";

const z = 1.96;

/** Over the runs of several cases, with Wilson's interval. */
export function passRateOf(all: CaseRun[]): PassRate {
  const runs = all.filter(({ verdict }) => verdict !== "errored").length;
  const passes = all.filter(({ verdict }) => verdict === "passed").length;
  if (runs === 0) return { passes, runs, rate: null, interval: null };
  const spread = z * Math.sqrt((passes * (runs - passes)) / runs + z ** 2 / 4);
  const bound = (offset: number): number => Math.max(0, Math.min(1, (passes + z ** 2 / 2 + offset) / (runs + z ** 2)));
  return { passes, runs, rate: passes / runs, interval: [bound(-spread), bound(spread)] };
}
