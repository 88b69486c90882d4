import type { AgentEvent, EventBody } from "./events.js";
import { redacted, redactShapes } from "./secret-shapes.js";
import { isSecretName, type Secrets } from "./secrets.js";

const longestText = 1000;
// Far enough past the cut that no secret straddles both.
const redactedText = 20 * longestText;
const textFields = ["args", "result", "error", "message", "request", "query"];

/** Stamps an event, and redacts and caps what people, models and tools wrote. Tool lists and texts come last, where `stats` stops reading. */
export function sealEvent(body: EventBody, trace: string, thread: string, secrets: Secrets): AgentEvent {
  const clean = (text: string): string =>
    cut(redactShapes(secrets.redact(text.slice(0, redactedText)).slice(0, 2 * longestText)), longestText);
  const {
    figures: { tools, ...figures },
    texts,
  } = splitEvent(body);
  const cleaned = Object.entries(texts).map(([name, value]) => {
    if (typeof value === "string") return [name, clean(value)];
    const json = JSON.stringify(value ?? null, (key, part) =>
      typeof part !== "string" ? part : isSecretName(key) ? redacted : clean(part),
    );
    return [name, json.length > 2 * longestText ? cut(json, 2 * longestText) : JSON.parse(json)];
  });
  const time = new Date().toISOString();
  return {
    v: 1,
    time,
    trace,
    thread,
    ...figures,
    ...(tools ? { tools } : {}),
    ...Object.fromEntries(cleaned),
  } as AgentEvent;
}

/** Parts a user's own data from what only counts and names. */
export function splitEvent(event: EventBody): Record<"figures" | "texts", Record<string, unknown>> {
  const parts: Record<"figures" | "texts", Record<string, unknown>> = { figures: {}, texts: {} };
  for (const [name, value] of Object.entries(event))
    parts[textFields.includes(name) ? "texts" : "figures"][name] = value;
  return parts;
}

function cut(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;
}
