import type { Row } from "./bench.js";
import { contenders } from "./contenders.js";

export function tableOf(heading: string[], rows: (string | number)[][]): string {
  const cell = (value: string | number): string =>
    typeof value === "string"
      ? value
      : value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 2 : value < 100 ? 1 : 0 });
  const rule = heading.map((_, place) => (place ? "--:" : "---"));
  return `${[heading, rule, ...rows].map((row) => `| ${row.map(cell).join(" | ")} |`).join("\n")}\n`;
}

export function comparisonOf(rows: Row[]): string {
  return tableOf(
    ["Measure", ...contenders, "deepagents ÷ skillgate"],
    rows.map(({ measure, unit, values }) => {
      const [ours = 0, theirs] = values;
      const ratio = theirs && unit && unit !== "%" ? `${(theirs / ours).toFixed(1)}×` : "";
      return [unit ? `${measure} (${unit})` : measure, ...contenders.map((_, place) => values[place] ?? ""), ratio];
    }),
  );
}
