import { SkillgateError } from "../../util/errors.js";
import type { AgentEvent } from "../events.js";
import type { EventSource } from "./event-source.js";
import type { Trace } from "./stats.js";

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

/** By a turn's id; else the latest turn of that thread, or of all. `others` are the thread's earlier turns. */
export async function findTrace(source: EventSource, id?: string): Promise<Trace & { others: string[] }> {
  let latest = { time: "", trace: "" };
  const keepLatest = (event: AgentEvent): void => {
    if (event.time >= latest.time) latest = event;
  };
  if (!id) await source({ isBrief: true }, keepLatest);
  const wanted = id || latest.trace;
  const traces = await readTraces(source, wanted ? [wanted] : []);
  const ofThread = traces.filter(({ thread }) => thread === wanted);
  if (!ofThread.length && traces.length > 1)
    throw new SkillgateError(`${traces.length} turns start with "${id}". Give more of the id.`);
  const found = ofThread.pop() ?? traces[0];
  if (!found) throw new SkillgateError(id ? `The log has no turn or thread "${id}".` : "The log is empty.");
  return { ...found, others: ofThread.map(({ trace }) => trace) };
}
