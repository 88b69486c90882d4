import type { AgentEvent, SkillVersion } from "../events.js";
import type { Figures, Stats } from "./stats.js";
import { isFailure } from "./traces.js";

const counters = [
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
type Counts = Record<(typeof counters)[number], number> & { milliseconds: number[] };
type Event<Type> = Extract<AgentEvent, { type: Type }>;
type Day = { turns: number; inputTokens: number; outputTokens: number; milliseconds: number[] };
/** A load that no call has followed yet. `instead` is the skill that its turn went on to use. */
type UnusedLoad = { skill: string; dependencies?: string[]; trace: string; counts: Counts; instead?: string };

export const QUALITY_WITH_NO_HISTORY = 80;
const MAX_LISTED = 50;
const MAX_REQUESTS = 10_000;
const MAX_REQUEST_LENGTH = 200;

/** Counts events one by one, and keeps none. */
export class Tally {
  #events = 0;
  readonly #skills = new Map<string, Map<string, Counts>>();
  readonly #days = new Map<string, Day>();
  readonly #unusedByThread = new Map<string, UnusedLoad[]>();
  readonly #unmatched = new Map<string, number>();
  readonly #failedTraces: string[] = [];
  /** Unfinished turns that have matched a skill, although they may end without it. */
  readonly #matched = new Set<string>();

  /** @param listsFailure Chooses the failures whose turns are listed. */
  constructor(private readonly listsFailure: (event: AgentEvent) => boolean = () => true) {}

  add(event: AgentEvent): void {
    this.#events++;
    if (isFailure(event) && this.listsFailure(event)) this.#addFailure(event);
    if (event.type === "skill_failed" || event.type === "skill_unloaded") this.#matched.add(event.trace);
    if (event.type === "tool_finished") this.#addCall(event);
    else if (event.type === "model_finished") this.#addModelCall(event);
    else if (event.type === "skill_loaded") this.#addLoad(event);
    else if (event.type === "skill_failed") this.#countsOf(event).failedLoads++;
    else if (event.type === "turn_started") this.#dayOf(event).turns++;
    else if (event.type === "turn_finished") this.#addTurnEnd(event);
    else if (event.type === "search" && event.by === "model" && !event.found.length) this.#addUnmatched(event.query);
  }

  /** @param known The names in the catalog. */
  stats(known: string[]): Stats {
    const skills = [...this.#skills]
      .map(([name, versions]) => ({
        name,
        ...figuresOf(total([...versions.values()])),
        versions: [...versions].map(([version, counts]) => ({ version, ...figuresOf(counts) })),
      }))
      .sort((a, b) => b.loads - a.loads || a.name.localeCompare(b.name));
    const mistakes = new Map<string, Stats["mistaken"][number]>();
    for (const loads of this.#unusedByThread.values()) {
      for (const { skill: loaded, instead: used } of loads)
        if (used) entryOf(mistakes, `${loaded}\n${used}`, () => ({ loaded, used, count: 0 })).count++;
    }
    const days = [...this.#days].sort(([a], [b]) => a.localeCompare(b));
    return {
      events: this.#events,
      turns: days.reduce((sum, [, { turns }]) => sum + turns, 0),
      skills,
      neverUsed: known.filter((name) => !this.#skills.has(name)),
      loadedNotUsed: skills
        .flatMap(({ name, loads, unusedLoads }) => (unusedLoads ? [{ name, loads, unusedLoads }] : []))
        .sort((a, b) => b.unusedLoads - a.unusedLoads),
      unmatched: mostFrequent([...this.#unmatched].reverse().map(([request, count]) => ({ request, count }))),
      mistaken: mostFrequent([...mistakes.values()]),
      days: days.map(([day, { milliseconds, ...sums }]) => ({ day, ...sums, ...percentiles(milliseconds) })),
      failedTraces: this.#failedTraces.toReversed(),
    };
  }

  #addFailure({ trace }: AgentEvent): void {
    if (!this.#failedTraces.includes(trace) && this.#failedTraces.push(trace) > MAX_LISTED) this.#failedTraces.shift();
  }

  #addTurnEnd({ trace, hasSkill, request }: Event<"turn_finished">): void {
    if (!this.#matched.delete(trace) && !hasSkill) this.#addUnmatched(request);
  }

  #addLoad(event: Event<"skill_loaded">): void {
    const { skill, dependencies, trace, thread, isCallable, by } = event;
    const counts = this.#countsOf(event);
    counts.loads++;
    if (!isCallable || by === "dependency" || by === "always") return;
    counts.unusedLoads++;
    entryOf(this.#unusedByThread, thread, () => []).push({ skill, dependencies, trace, counts });
  }

  #addCall(event: Event<"tool_finished">): void {
    const { skill, outcome, thread } = event;
    if (skill === undefined) return;
    const counts = this.#countsOf(event as SkillVersion);
    counts.toolCalls++;
    if (outcome === "ok") counts.succeeded++;
    else if (outcome === "rejected") counts.approvalsRefused++;
    else if (isFailure(event)) counts.failed++;
    if (event.ok || outcome === "failed") counts.milliseconds.push(event.milliseconds);

    const loads = this.#unusedByThread.get(thread);
    if (!loads) return;
    const isUsed = (load: UnusedLoad): boolean => load.skill === skill || load.dependencies?.includes(skill) === true;
    for (const load of loads) {
      if (isUsed(load)) load.counts.unusedLoads--;
      else if (load.trace === event.trace) load.instead ??= skill;
    }
    const left = loads.filter((load) => !isUsed(load));
    if (left.length) this.#unusedByThread.set(thread, left);
    else this.#unusedByThread.delete(thread);
  }

  #addModelCall(event: Event<"model_finished">): void {
    const { inputTokens, outputTokens, skills } = event;
    const day = this.#dayOf(event);
    day.inputTokens += inputTokens;
    day.outputTokens += outputTokens;
    if (event.ok) day.milliseconds.push(event.milliseconds);
    for (const skill of skills) this.#countsOf(skill).tokens += (inputTokens + outputTokens) / skills.length;
  }

  #addUnmatched(text: string | undefined): void {
    if (!text) return;
    const request = text.slice(0, MAX_REQUEST_LENGTH).trim().toWellFormed();
    this.#unmatched.set(request, (this.#unmatched.get(request) ?? 0) + 1);
    if (this.#unmatched.size < MAX_REQUESTS) return;
    const rarest = [...this.#unmatched].sort(([, a], [, b]) => a - b).slice(0, MAX_REQUESTS / 2);
    for (const [rare] of rarest) this.#unmatched.delete(rare);
  }

  #countsOf({ skill, version }: SkillVersion): Counts {
    return entryOf(
      entryOf(this.#skills, skill, () => new Map<string, Counts>()),
      version,
      total,
    );
  }

  #dayOf({ time }: AgentEvent): Day {
    return entryOf(this.#days, time.slice(0, 10), () => ({
      turns: 0,
      inputTokens: 0,
      outputTokens: 0,
      milliseconds: [],
    }));
  }
}

function entryOf<Value>(map: Map<string, Value>, key: string, create: () => Value): Value {
  return map.get(key) ?? (map.set(key, create()).get(key) as Value);
}

function mostFrequent<Entry extends { count: number }>(entries: Entry[]): Entry[] {
  return entries.sort((a, b) => b.count - a.count).slice(0, MAX_LISTED);
}

/** Adds up counts. With none given, every counter is zero. */
function total(parts: Counts[] = []): Counts {
  const entries = counters.map((name) => [name, parts.reduce((sum, part) => sum + part[name], 0)]);
  return {
    ...Object.fromEntries(entries),
    milliseconds: ([] as number[]).concat(...parts.map((part) => part.milliseconds)),
  };
}

function figuresOf(counts: Counts): Figures {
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

/** Each share starts as if it had been 4 of 5, so that a few events move it little. */
function qualityOf(counts: Counts): number {
  const { loads, failedLoads, unusedLoads, toolCalls, succeeded, failed, approvalsRefused } = counts;
  const share = (bad: number, all: number): number => (all - bad + 4) / (all + 5);
  const works = share(failed + failedLoads, succeeded + failed + failedLoads);
  return Math.round(100 * works ** 0.6 * share(unusedLoads, loads) ** 0.3 * share(approvalsRefused, toolCalls) ** 0.1);
}

/** Uses the nearest-rank method. */
function percentiles(values: number[]): Pick<Figures, "p50" | "p95"> {
  const sorted = Float64Array.from(values).sort();
  const at = (share: number): number | null => sorted[Math.ceil(share * sorted.length) - 1] ?? null;
  return { p50: at(0.5), p95: at(0.95) };
}
