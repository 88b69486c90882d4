import { html } from "hono/html";
import { compact, count, duration, moment, percent } from "../../util/format.js";
import { passRateOf } from "../evals/pass-rate.js";
import type {
  CaseKind,
  CaseResult,
  CaseRun,
  Check,
  EvalReport,
  PassRate,
  TranscriptEntry,
  Verdict,
} from "../evals/result.js";
import { histogram, meter } from "./charts.js";
import { firstFew, folded, type Markup, page, pair, section, steps, type Tone, table, tag, tiles } from "./page.js";

const kinds: CaseKind[] = ["standard", "boundary", "failure", "distractor"];

export function evalPage(report: EvalReport): string {
  const { cases, passRate, passed, failed, errored, regressions, comparedWith, isReplay } = report;
  const runs = cases.flatMap((result) => result.runs);
  const measured = runs.filter(wasPlayed);
  const times = measured.map((run) => run.milliseconds);
  const tokens = measured.map((run) => run.inputTokens + run.outputTokens);
  const total = (key: "inputTokens" | "outputTokens"): string => count(runs.reduce((sum, run) => sum + run[key], 0));
  const failing = cases.filter(({ verdict }) => verdict !== "passed");
  const source = isReplay ? " · replayed from recordings, with the recorded times and tokens" : "";

  return page("Skill evals", `${report.model} · ${moment(report.startedAt)}${source}`, [
    tiles([
      [
        "Pass rate",
        percent(passRate.rate),
        "",
        `${count(passRate.passes)} of ${count(passRate.runs)} runs ${intervalOf(passRate)}`,
      ],
      ["Cases passed", count(passed), passed ? "good" : ""],
      ["Failed", count(failed), failed ? "bad" : ""],
      ["Errored", count(errored), errored ? "warn" : ""],
      [
        "Regressions",
        comparedWith ? count(regressions) : "–",
        regressions ? "bad" : "",
        comparedWith ? `against: ${comparedWith}` : "nothing compared",
      ],
    ]),
    section(
      "Pass rate by skill",
      "Lowest first. Errored runs do not count. In brackets, and as a line: the 95% interval.",
      bySkill(cases),
    ),
    pair(
      section("Pass rate by kind", "Over all skills.", byKind(cases)),
      section("Mistaken skills", "Runs that loaded the wrong skill, or none.", mistaken(cases)),
    ),
    comparedWith ? section("Comparison", `Against: ${comparedWith}. Regressions first.`, comparison(cases)) : "",
    pair(
      section("Latency", "Of a whole run, without the errored ones.", histogram("Runs", times, duration)),
      section(
        "Tokens",
        `Of a whole run. In all, ${total("inputTokens")} in and ${total("outputTokens")} out.`,
        histogram("Runs", tokens, compact),
      ),
    ),
    section("Notes", "What limits the verdicts.", notes(cases)),
    section("Failures", "Each run that failed or errored.", firstFew(failing.map(failingCase))),
    section(
      "All cases",
      "In the order that they were read.",
      table(
        ["Case", "Prompt", "Kind", "Verdict", "Pass rate"],
        cases.map((one) => [
          nameOf(one),
          html`<pre>${one.prompt}</pre>`,
          one.kind,
          verdictTag(one.verdict),
          rateCell(one.passRate, false),
        ]),
        2,
      ),
    ),
  ]);
}

/** Whether the run reached the model: it did not error, and was not refused for a stale recording. */
function wasPlayed({ verdict, modelCalls }: CaseRun): boolean {
  return verdict !== "errored" && modelCalls > 0;
}

function notes(cases: CaseResult[]): Markup | string {
  const names = new Map<string, string[]>();
  for (const result of cases)
    for (const note of result.notes ?? []) names.set(note, [...(names.get(note) ?? []), nameOf(result)]);
  const rows = [...names].map(([note, own]) => [html`<pre>${note}</pre>`, html`<pre>${own.join(", ")}</pre>`]);
  return table(["Note", "Cases"], rows, 2);
}

function nameOf({ skill, id }: CaseResult): string {
  return `${skill} #${id}`;
}

function pooled(cases: CaseResult[]): PassRate {
  return passRateOf(cases.flatMap(({ runs }) => runs));
}

function intervalOf({ interval }: PassRate): string {
  return interval ? `(${Math.round(interval[0] * 100)}–${Math.round(interval[1] * 100)}%)` : "";
}

function rateCell(passRate: PassRate, hasMeter = true): Markup {
  const { rate, passes, runs, interval } = passRate;
  if (rate === null) return html`–`;
  return html`<b class="${rate < 1 && "bad"}">${percent(rate)}</b>${hasMeter && meter(rate, interval)} <small>${passes}/${runs} ${intervalOf(passRate)}</small>`;
}

function bySkill(cases: CaseResult[]): Markup | string {
  const groups = new Map<string, CaseResult[]>();
  for (const result of cases) groups.set(result.skill, [...(groups.get(result.skill) ?? []), result]);
  const rows = [...groups]
    .map(([skill, own]) => ({ skill, own, all: pooled(own) }))
    .sort((a, b) => (a.all.rate ?? -1) - (b.all.rate ?? -1))
    .map(({ skill, own, all }) => [
      skill,
      rateCell(all),
      ...kinds.map((kind) => rateCell(pooled(own.filter((result) => result.kind === kind)), false)),
    ]);
  return table(["Skill", "All", ...kinds], rows);
}

function byKind(cases: CaseResult[]): Markup | string {
  const rows = kinds.flatMap((kind) => {
    const own = cases.filter((result) => result.kind === kind);
    return own.length ? [[kind, rateCell(pooled(own))]] : [];
  });
  return table(["Kind", "Pass rate"], rows);
}

function mistaken(cases: CaseResult[]): Markup | string {
  const pairs = new Map<string, { names: string[]; runs: number }>();
  const note = (...names: string[]): void => {
    const key = JSON.stringify(names);
    pairs.set(key, { names, runs: (pairs.get(key)?.runs ?? 0) + 1 });
  };
  for (const { skill, shouldTrigger, runs } of cases) {
    for (const { loadedSkills } of runs.filter(wasPlayed)) {
      if (loadedSkills.includes(skill) === shouldTrigger) continue;
      if (!shouldTrigger) note(`anything but ${skill}`, skill);
      else for (const loaded of loadedSkills.length ? loadedSkills : ["(no skill)"]) note(skill, loaded);
    }
  }
  const rows = [...pairs.values()].sort((a, b) => b.runs - a.runs).map(({ names, runs }) => [...names, count(runs)]);
  return table(["Expected", "Loaded", "Runs"], rows, 2);
}

function comparison(cases: CaseResult[]): Markup | string {
  const rows = cases
    .toSorted((a, b) => Number(b.compared?.isRegression ?? 0) - Number(a.compared?.isRegression ?? 0))
    .flatMap((result) => {
      const { compared } = result;
      if (!compared) return [];
      const passRate = compared.own ?? result.passRate;
      const name = html`${nameOf(result)} ${compared.isRegression && tag("regression", "bad")}`;
      const points =
        passRate.rate === null || compared.rate === null ? null : Math.round((passRate.rate - compared.rate) * 100);
      const change = points === null ? "–" : `${points > 0 ? "+" : ""}${points}`;
      return [[name, change, rateCell(compared), rateCell(passRate)]];
    });
  return table(["Case", "Change, in points", "Compared", "This run"], rows);
}

const tones: Record<Verdict, Tone> = { passed: "good", failed: "bad", errored: "warn" };

function verdictTag(verdict: Verdict): Markup {
  return tag(verdict, tones[verdict]);
}

/** The checks and the transcript of each run that did not pass. */
function failingCase({ skill, id, kind, verdict, reasons, runs }: CaseResult, place: number): Markup {
  return folded(
    place,
    html`${verdictTag(verdict)} <b>${skill} #${id}</b> <small>${kind}${reasons.map((reason) => ` · ${reason}`)}</small>`,
    runs.flatMap((run, index) =>
      run.verdict === "passed" ? [] : [failingRun(run, `Run ${index + 1} of ${runs.length}`)],
    ),
  );
}

function failingRun(run: CaseRun, title: string): Markup {
  const facts = [
    duration(run.milliseconds),
    `${count(run.inputTokens + run.outputTokens)} tokens`,
    `model calls: ${run.modelCalls}`,
    `loaded: ${run.loadedSkills.join(", ") || "no skill"}`,
  ];
  return html`<h3>${title} <small>${facts.join(" · ")}</small></h3>
${run.error && html`<pre class="warn">${run.error}</pre>`}
${steps(run.checks.map(checkStep))}
${run.transcript.length > 0 && html`<h3>Transcript</h3>${steps(run.transcript.map(transcriptStep))}`}`;
}

type Step = Parameters<typeof steps>[0][number];

function checkStep({ text, passed, judgedBy, reason }: Check): Step {
  return {
    label: passed ? html`<span class="good">✓ passed</span>` : html`<span class="bad">✗ failed</span>`,
    content: html`${text} ${judgedBy === "model" && tag("model-judged")}<pre class="note">${reason}</pre>`,
    ok: passed,
  };
}

function transcriptStep({ role, text, call }: TranscriptEntry): Step {
  const content = call
    ? html`<pre class="code"><b>${call.name}</b> ${JSON.stringify(call.args)}</pre><pre class="code note">${text}</pre>`
    : html`<pre>${text}</pre>`;
  const ok = call?.ok ?? true;
  return { label: ok ? role : `${role}, failed`, content, ok };
}
