import type { Figures } from "./stats.js";

const sums = [
  "loads",
  "failedLoads",
  "unusedLoads",
  "toolCalls",
  "succeeded",
  "failed",
  "approvalsRefused",
  "tokens",
] as const;

/** What is counted of one version of a skill. */
export type Counts = Record<(typeof sums)[number], number> & { milliseconds: number[] };

/** The sum of these counts; of none, zeros. */
export function total(parts: Counts[] = []): Counts {
  const entries = sums.map((name) => [name, parts.reduce((sum, part) => sum + part[name], 0)]);
  return {
    ...Object.fromEntries(entries),
    milliseconds: ([] as number[]).concat(...parts.map((part) => part.milliseconds)),
  };
}

export function figuresOf(counts: Counts): Figures {
  const { loads, failedLoads, unusedLoads, toolCalls, succeeded, failed, approvalsRefused } = counts;
  return {
    loads,
    failedLoads,
    unusedLoads,
    toolCalls,
    successRate: succeeded + failed ? succeeded / (succeeded + failed) : null,
    ...percentiles(counts.milliseconds),
    tokens: Math.round(counts.tokens),
    approvalsRefused,
    quality: qualityOf(counts),
  };
}

export const QUALITY_WITH_NO_HISTORY = 80;

/** Each share starts as if it had been 4 of 5, so that a few events move it little. */
function qualityOf({
  loads,
  failedLoads,
  unusedLoads,
  toolCalls,
  succeeded,
  failed,
  approvalsRefused,
}: Counts): number {
  const share = (bad: number, all: number): number => (all - bad + 4) / (all + 5);
  const works = share(failed + failedLoads, succeeded + failed + failedLoads);
  return Math.round(100 * works ** 0.6 * share(unusedLoads, loads) ** 0.3 * share(approvalsRefused, toolCalls) ** 0.1);
}

/** By nearest rank. */
export function percentiles(values: number[]): Pick<Figures, "p50" | "p95"> {
  const sorted = Float64Array.from(values).sort();
  const at = (share: number): number | null => sorted[Math.ceil(share * sorted.length) - 1] ?? null;
  return { p50: at(0.5), p95: at(0.95) };
}
