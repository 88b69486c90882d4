import { html } from "hono/html";
import type { CaseResult, CaseRun, Check, TranscriptEntry, Verdict } from "../evals/result.js";
import { count, duration } from "./format.js";
import { folded, type Markup, steps, type Tone, tag } from "./page.js";

const tones: Record<Verdict, Tone> = { passed: "good", failed: "bad", errored: "warn" };

export function verdictTag(verdict: Verdict): Markup {
  return tag(verdict, tones[verdict]);
}

/** The checks and the transcript of each run that did not pass. */
export function failingCase({ skill, id, kind, verdict, reasons, runs }: CaseResult, place: number): Markup {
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
