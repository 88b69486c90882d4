import { percent } from "../../util/format.js";
import type { CaseResult, EvalReport, PassRate } from "./result.js";

function describeRate({ passes, runs, rate, interval }: PassRate): string {
  if (rate === null || !interval) return "no run counted";
  return `${passes}/${runs} runs, ${percent(rate)} (95% interval ${interval.map(percent).join(" to ")})`;
}

/** The report as text for a terminal. */
export function describeReport(report: EvalReport): string {
  const { cases, passed, failed, errored, regressions, comparedWith, model, isReplay } = report;
  const lines = (result: CaseResult): string[] => {
    const { skill, id, kind, verdict, passRate, runs, compared, reasons, notes = [] } = result;
    const label = { passed: "pass ", failed: "FAIL ", errored: "ERROR" }[verdict];
    const judged = runs[0]?.checks.filter(({ judgedBy }) => judgedBy === "model").length;
    const details = [
      ...reasons,
      ...(compared ? [`${compared.isRegression ? "REGRESSION. " : ""}${comparedWith}: ${describeRate(compared)}`] : []),
      ...(compared?.own ? [`with it, by the same checks: ${describeRate(compared.own)}`] : []),
      ...notes.map((note) => `note: ${note}`),
    ];
    const facts = [kind, judged && `${judged} model-judged`, runs.length > 1 && describeRate(passRate)].filter(Boolean);
    return [
      `${label} ${skill} ${id}  ${facts.join(", ")}`,
      ...details.map((detail) => `        ${detail.replace(/\s+/g, " ")}`),
    ];
  };
  return [
    ...cases.flatMap(lines),
    "",
    `${passed} passed, ${failed} failed, ${errored} errored${comparedWith ? `, ${regressions} regressed` : ""}.`,
    `Pass rate: ${describeRate(report.passRate)}. Model: ${model}${isReplay ? ", replayed" : ""}.`,
  ].join("\n");
}
