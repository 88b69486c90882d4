import { html } from "hono/html";
import type { Figures, SkillStats, Stats } from "../../telemetry/stats/stats.js";
import { type Trace, timelineRows } from "../../telemetry/stats/traces.js";
import { compact, count, duration, moment, percent } from "../../util/format.js";
import { columnChart, meter } from "./charts.js";
import { firstFew, folded, type Markup, page, pair, section, steps, table, tiles } from "./page.js";

const skillHeads = [
  "Skill",
  "Quality",
  "Loads",
  "Failed loads",
  "Unused loads",
  "Tool calls",
  "Success",
  "p50",
  "p95",
  "Tokens",
  "Approvals refused",
];

export function statsPage(stats: Stats, failures: Trace[]): string {
  const { skills, days, neverUsed } = stats;
  const total = (key: "loads" | "toolCalls"): string => count(skills.reduce((sum, skill) => sum + skill[key], 0));
  const tokens = days.reduce((sum, day) => sum + day.inputTokens + day.outputTokens, 0);
  const latency = days.map(({ day, p50, p95 }) => ({ label: day, values: [p50, p95] }));
  const usage = days.map(({ day, inputTokens, outputTokens }) => ({ label: day, values: [inputTokens, outputTokens] }));
  const unused = stats.loadedNotUsed.map(({ name, loads, unusedLoads }) => [name, count(loads), count(unusedLoads)]);
  const unmatched = stats.unmatched.map((row) => [html`<pre>${row.request}</pre>`, count(row.count)]);
  const mistaken = stats.mistaken.map((row) => [row.loaded, row.used, count(row.count)]);
  const names = neverUsed.length
    ? html`<ul class="names scroll">${neverUsed.map((name) => html`<li>${name}</li>`)}</ul>`
    : "";

  return page(
    "Skill statistics",
    `${count(stats.events)} events${stats.since ? ` since ${moment(stats.since)}` : ""}`,
    [
      tiles([
        ["Turns", count(stats.turns)],
        ["Skill loads", total("loads")],
        ["Skills' tool calls", total("toolCalls")],
        ["Tokens", compact(tokens)],
        ["Skills never used", count(neverUsed.length)],
      ]),
      section(
        "Skills",
        "Most loaded first. Quality runs from 0 to 100. Success, p50 and p95 are of tool calls.",
        table(skillHeads, skills.flatMap(skillRows)),
      ),
      pair(
        section(
          "Latency",
          "Of model calls, for each UTC day with any.",
          columnChart(["p50", "p95"], latency, duration),
        ),
        section("Tokens", "For each UTC day with any.", columnChart(["Input", "Output"], usage, compact)),
      ),
      pair(
        section(
          "Loaded and not used",
          "None of its tools or scripts was called after the load.",
          table(["Skill", "Loads", "Unused"], unused),
        ),
        section(
          "Mistaken skills",
          "Turns that left one loaded skill unused, and used another.",
          table(["Loaded", "Used", "Turns"], mistaken, 2),
        ),
      ),
      pair(
        section(
          "Unmatched requests",
          "No skill was loaded, or a search found none.",
          table(["Request", "Times"], unmatched),
        ),
        section("Never used", "In the catalog, but not loaded in this period.", names),
      ),
      section("Failures", "The latest turns in which something failed.", firstFew(failures.map(failingTurn))),
    ],
  );
}

function skillRows({ name, versions, ...figures }: SkillStats): (Markup | string)[][] {
  const shown = versions.length > 1 ? versions : [];
  return [
    [html`<b>${name}</b>`, ...figureCells(figures)],
    ...shown.map((one) => [
      html`<div class="version">${one.version}${one.side && ` (${one.side})`}</div>`,
      ...figureCells(one),
    ]),
  ];
}

function figureCells(figures: Figures): (Markup | string)[] {
  const { quality, loads, failedLoads, unusedLoads, toolCalls, successRate, p50, p95, tokens, approvalsRefused } =
    figures;
  return [
    html`${count(quality)}${meter(quality / 100)}`,
    ...[loads, failedLoads, unusedLoads, toolCalls].map(count),
    percent(successRate),
    ...[p50, p95].map(duration),
    ...[tokens, approvalsRefused].map(count),
  ];
}

function failingTurn({ trace, thread, events }: Trace, place: number): Markup {
  const request = events.find((event) => event.type === "turn_started")?.request;
  const rows = timelineRows(events).map(({ at, what, detail, ok }) => ({
    label: at,
    content: html`<b class="${ok || "bad"}">${what}</b><pre class="code">${detail}</pre>`,
    ok,
  }));
  return folded(
    place,
    html`<b>${request || trace}</b> <small>${moment(events[0]?.time ?? "")}</small>`,
    html`<p class="note">Trace ${trace} · thread ${thread}</p>${steps(rows)}`,
  );
}
