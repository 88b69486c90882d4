import { SkillgateError } from "../../util/errors.js";
import type { AgentEvent } from "../events.js";
import { SubagentLabels } from "../subagent-labels.js";
import type { EventSource } from "./event-source.js";

/** The events of one turn. */
export interface Trace {
  trace: string;
  thread: string;
  events: AgentEvent[];
}

/** The turns with these ids, or of these threads, oldest first. The start of a turn's id is enough. */
export async function readTraces(source: EventSource, ids: string[]): Promise<Trace[]> {
  const traces = new Map<string, Trace>();
  if (ids.length === 0) return [];
  await source({ ids }, (event) => {
    const { trace, thread } = event;
    if (traces.get(trace)?.events.push(event) === undefined) traces.set(trace, { trace, thread, events: [event] });
  });
  return [...traces.values()];
}

/** Finds a turn by its id, or the latest turn of a thread, or the latest of all. `others` are the thread's earlier turns. */
export async function findTrace(source: EventSource, id?: string): Promise<Trace & { others: string[] }> {
  let latest = { time: "", trace: "" };
  const keepLatest = (event: AgentEvent): void => {
    if (event.time >= latest.time) latest = event;
  };
  if (!id) await source({ omitTexts: true }, keepLatest);
  const wanted = id || latest.trace;
  const traces = await readTraces(source, wanted ? [wanted] : []);
  const ofThread = traces.filter(({ thread }) => thread === wanted);
  if (!ofThread.length && traces.length > 1)
    throw new SkillgateError(`${traces.length} turns start with "${id}". Give more of the id.`);
  const found = ofThread.pop() ?? traces[0];
  if (!found) throw new SkillgateError(id ? `The log has no turn or thread "${id}".` : "The log is empty.");
  return { ...found, others: ofThread.map(({ trace }) => trace) };
}

export interface TimelineRow {
  /** When it began, from the start of the turn. */
  at: string;
  what: string;
  detail: string;
  ok: boolean;
}

type Description = [what: string, ...details: (string | false | 0 | undefined)[]];

/** One row for each event of a turn, in the order that they began. A detail may have several lines. */
export function timelineRows(events: AgentEvent[]): TimelineRow[] {
  const timed = events.map((event) => ({
    event,
    began: Date.parse(event.time) - ("milliseconds" in event ? event.milliseconds : 0),
  }));
  // Times are rounded, so what a call did first can seem to begin just before the call.
  for (const inner of timed.toReversed()) {
    const outer = timed.find(
      ({ event, began }) => Math.abs(began - inner.began) < 5 && happenedDuring(inner.event, event),
    );
    if (outer) inner.began = Math.max(inner.began, outer.began + 0.1);
  }
  timed.sort((a, b) => a.began - b.began);
  const labels = new SubagentLabels();
  const rows = timed.flatMap(({ event, began }) => {
    const [what, ...details] = describe(event, labels) ?? [];
    const at = `+${((began - (timed[0]?.began ?? began)) / 1000).toFixed(2)}s`;
    return what
      ? [
          {
            at,
            what: `${event.parent ? "↳ " : ""}${labels.prefixOf(event)}${what}`,
            detail: details.filter(Boolean).join("\n"),
            ok: !isFailure(event),
          },
        ]
      : [];
  });
  const detail = "The turn is running or waiting for approval, or its process died.";
  return isUnfinished(events) ? [...rows, { at: "", what: "no end", detail, ok: true }] : rows;
}

/** Whether `inner` is part of the tool call `outer`. */
function happenedDuring(inner: AgentEvent, outer: AgentEvent): boolean {
  if (outer.type !== "tool_finished") return false;
  if (inner.type === "tool_finished" || inner.parent === outer.id) return inner.parent === outer.id;
  const tools: Partial<Record<AgentEvent["type"], string>> = {
    skill_loaded: "load_skill",
    skill_failed: "load_skill",
    skill_unloaded: "unload_skill",
    search: "search_skills",
  };
  return tools[inner.type] === outer.tool && !("by" in inner && inner.by !== "model" && inner.by !== "dependency");
}

function isUnfinished(events: AgentEvent[]): boolean {
  const last = events.at(-1);
  if (last?.type === "model_finished" && !last.ok) return false;
  if (last?.type === "tool_finished" && ["cancelled", "rejected"].includes(last.outcome)) return false;
  const has = (wanted: AgentEvent["type"]): boolean => events.some(({ type }) => type === wanted);
  return has("turn_started") && !has("turn_finished") && !has("turn_stopped");
}

export function isFailure(event: AgentEvent): boolean {
  if (event.type === "tool_finished") return ["stale", "failed", "invalid"].includes(event.outcome);
  if (event.type === "model_finished") return !event.ok && !event.isCancelled;
  return event.type === "skill_failed" || event.type === "turn_stopped";
}

function describe(event: AgentEvent, labels: SubagentLabels): Description | undefined {
  const facts = (...parts: (string | false | 0 | undefined)[]): string => parts.filter(Boolean).join(", ");
  const took = "milliseconds" in event && `${event.milliseconds} ms`;
  const retries = "retries" in event && event.retries && `retried ${event.retries}×`;
  switch (event.type) {
    case "turn_started":
      return ["user", event.request];
    case "search":
      return ["search", facts(`by ${event.by}`, took), event.query, `found: ${event.found.join(", ") || "nothing"}`];
    case "skill_loaded":
      return [`load ${event.skill}`, facts(event.version, `by ${event.by}`, took)];
    case "skill_failed":
      return [`load ${event.skill}`, facts(event.version, "failed", took), event.error];
    case "skill_unloaded":
      return [`unload ${event.skill}`];
    case "model_finished": {
      const ending = event.isCancelled ? "cancelled" : "failed";
      const tokens = event.ok ? `${event.inputTokens} tokens in, ${event.outputTokens} out` : ending;
      const bound = `bound: ${event.tools.join(", ") || "no tools"}`;
      return ["model", facts(event.model, tokens, took, retries), bound, event.result && `→ ${event.result}`];
    }
    case "tool_finished": {
      const memory = event.peakMegabytes !== undefined && `${event.peakMegabytes} MB at peak`;
      const result = event.result && `→ ${event.result}`;
      return [labels.ofCall(event), facts(event.outcome, took, retries, memory), JSON.stringify(event.args), result];
    }
    case "turn_stopped":
    case "notice":
      return [event.type === "notice" ? "notice" : "stopped", event.message];
    default:
      return undefined;
  }
}
