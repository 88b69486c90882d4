import type { Baseline } from "./baseline.js";
import type { EvalCase } from "./cases/schema.js";
import { compare, passRate, passRateOf } from "./pass-rate.js";
import { shouldTrigger } from "./play-case.js";
import type { CaseResult, EvalReport, PassRate, Verdict } from "./result.js";
import type { Attempt } from "./run-case.js";

export interface Trial {
  skill: string;
  id: string;
  /** Absent if it could not be read. */
  test?: EvalCase;
  attempts: Attempt[];
  /** With the skill absent. */
  controls: Attempt[];
}

export function caseResult({ skill, id, test, attempts, controls }: Trial, baseline?: Baseline): CaseResult {
  const runs = attempts.map(({ run }) => run);
  const reasons = runs.flatMap(({ checks, error }) => [
    ...checks
      .filter(({ passed }) => !passed)
      .map(({ text, judgedBy, reason }) => `${text}${judgedBy === "model" ? " (model-judged)" : ""}: ${reason}`),
    ...(error ? [error] : []),
  ]);
  const notes = [
    ...(test?.notes ?? []),
    ...attempts.flatMap((attempt) => attempt.notes),
    ...controls.flatMap(({ run }) => (run.error ? [`Without the skill, a run errored: ${run.error}`] : [])),
  ];
  const has = (verdict: Verdict): boolean => runs.some((run) => run.verdict === verdict);
  const before = baseline?.cases.find((saved) => saved.skill === skill && saved.id === id)?.passRate;
  if (baseline && !before) notes.push(`${baseline.name} does not have this case.`);
  const rate = passRateOf(runs);
  return {
    skill,
    id,
    kind: test?.kind ?? "standard",
    prompt: test?.turns[0]?.prompt ?? "",
    shouldTrigger: test ? shouldTrigger(test) : true,
    verdict: has("failed") ? "failed" : has("errored") ? "errored" : "passed",
    reasons: [...new Set(reasons)],
    notes: [...new Set(notes)],
    passRate: rate,
    runs,
    compared: controls.length
      ? { ...compare(outcomeRate(attempts), outcomeRate(controls)), own: outcomeRate(attempts) }
      : before && compare(rate, passRate(before.passes, before.runs)),
  };
}

function outcomeRate(attempts: Attempt[]): PassRate {
  const known = attempts.flatMap(({ isOutcomeGood }) => isOutcomeGood ?? []);
  return passRate(known.filter(Boolean).length, known.length);
}

export function totals(cases: CaseResult[]): Pick<EvalReport, Verdict | "regressions" | "passRate"> {
  const count = (wanted: Verdict): number => cases.filter(({ verdict }) => verdict === wanted).length;
  return {
    passed: count("passed"),
    failed: count("failed"),
    errored: count("errored"),
    regressions: cases.filter(({ compared }) => compared?.isRegression).length,
    passRate: passRateOf(cases.flatMap(({ runs }) => runs)),
  };
}
