import type { AgentEvent } from "../events.js";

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
  const timed = events
    .map((event) => ({ event, began: Date.parse(event.time) - ("milliseconds" in event ? event.milliseconds : 0) }))
    .sort((a, b) => a.began - b.began);
  return timed.flatMap(({ event, began }) => {
    const [what, ...details] = describe(event) ?? [];
    const at = `+${((began - (timed[0]?.began ?? began)) / 1000).toFixed(2)}s`;
    return what ? [{ at, what, detail: details.filter(Boolean).join("\n"), ok: !isFailure(event) }] : [];
  });
}

export function isFailure(event: AgentEvent): boolean {
  if (event.type === "tool_finished") return ["stale", "failed", "invalid"].includes(event.outcome);
  return event.type === "model_finished" ? !event.ok : event.type === "skill_failed" || event.type === "turn_stopped";
}

function describe(event: AgentEvent): Description | undefined {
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
      const tokens = event.ok ? `${event.inputTokens} tokens in, ${event.outputTokens} out` : "failed";
      const bound = `bound: ${event.tools.join(", ") || "no tools"}`;
      return ["model", facts(event.model, tokens, took, retries), bound, event.result && `→ ${event.result}`];
    }
    case "tool_finished": {
      const memory = event.peakMegabytes !== undefined && `${event.peakMegabytes} MB at peak`;
      const what = `${event.parent ? "↳ " : ""}${event.tool}`;
      const result = event.result && `→ ${event.result}`;
      return [what, facts(event.outcome, took, retries, memory), JSON.stringify(event.args), result];
    }
    case "turn_stopped":
    case "notice":
      return [event.type === "notice" ? "notice" : "stopped", event.message];
    default:
      return undefined;
  }
}
