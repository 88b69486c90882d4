import type { Figures, Stats } from "../../telemetry/stats/stats.js";
import { plainLine } from "./plain.js";
import { formatTable } from "./table.js";

const MAX_LIST_ITEMS = 10;
const headings = ["Skill", "Loads", "Calls", "Success", "p50 ms", "p95 ms", "Tokens", "Refused", "Quality"];

export function describeStats(stats: Stats, withVersions: boolean): string {
  const { since, events, turns, skills, neverUsed, loadedNotUsed, mistaken, unmatched, failedTraces } = stats;
  const rows = skills.flatMap((skill) => [
    rowOf(skill.name, skill),
    ...skill.versions.flatMap((own) =>
      own.side || withVersions ? [rowOf(`  ${own.version}${own.side ? ` (${own.side})` : ""}`, own)] : [],
    ),
  ]);
  const failedLoads = skills.flatMap(({ name, failedLoads }) => (failedLoads ? [`${name}: ${failedLoads}×`] : []));
  return [
    `Turns: ${turns}. Events: ${events}.${since ? ` Since ${new Date(since).toLocaleString()}.` : ""}`,
    rows.length > 0 && formatTable([headings, ...rows]),
    list("Failed to load", failedLoads),
    list("Never used", neverUsed),
    list(
      "Loaded and then not used",
      loadedNotUsed.map(({ name, loads, unusedLoads }) => `${name}: ${unusedLoads} of ${loads} loads`),
    ),
    list(
      "Mistaken for another",
      mistaken.map(({ loaded, used, count }) => `${count}× ${loaded} was loaded, but ${used} used`),
    ),
    list(
      "Requests that no skill matched",
      unmatched.map(({ request, count }) => `${count}× ${request}`),
    ),
    list("Latest turns with a failure (skillgate trace ID)", failedTraces.slice(0, 3)),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function rowOf(
  name: string,
  { loads, toolCalls, successRate, p50, p95, tokens, approvalsRefused, quality }: Figures,
): string[] {
  // The rate is rounded down, so that 100% means no failure.
  const success = successRate === null ? null : `${Math.floor(100 * successRate + 1e-9)}%`;
  return [name, loads, toolCalls, success, p50, p95, tokens, approvalsRefused, quality].map((cell) =>
    String(cell ?? "-"),
  );
}

function list(title: string, lines: string[]): string | false {
  const more = lines.length > MAX_LIST_ITEMS ? [`and ${lines.length - MAX_LIST_ITEMS} more (--json)`] : [];
  return lines.length > 0 && [`${title}:`, ...lines.slice(0, MAX_LIST_ITEMS).map(plainLine), ...more].join("\n  ");
}
