import type { AgentEvent, EventBody } from "./events.js";
import { isSecretField, redacted, redactShapes } from "./secret-shapes.js";
import { isSecretName, strengthOf } from "./secret-values.js";
import type { Secrets } from "./secrets.js";

const MAX_TEXT_LENGTH = 1000;
const MAX_DATA_LENGTH = 2000;
const MAX_NAME_LENGTH = 200;
// Text is redacted far past where it is cut, so that the cut never leaves half a secret.
const MAX_REDACTED_LENGTH = 20 * MAX_TEXT_LENGTH;
const textFields = ["args", "result", "error", "message", "request", "query"];

/** Stamps an event, and redacts and caps what people, models and tools wrote. */
export function sealEvent(body: EventBody, trace: string, thread: string, secrets: Secrets): AgentEvent {
  const time = new Date().toISOString();
  const { figures, texts } = splitEvent(body);
  // A model can call a tool by any name.
  if (typeof figures.tool === "string") figures.tool = cut(secrets.redact(figures.tool), MAX_NAME_LENGTH);
  const cleaned = Object.entries(texts).map(([name, value]) => [
    name,
    typeof value === "string" ? cleanText(value, secrets) : cleanData(value, secrets),
  ]);
  return { v: 1, time, trace, thread, ...figures, ...Object.fromEntries(cleaned) } as AgentEvent;
}

/** Separates a user's own data (`texts`) from counts and names (`figures`), which outlive a deleted thread. */
export function splitEvent(event: EventBody): Record<"figures" | "texts", Record<string, unknown>> {
  const parts: Record<"figures" | "texts", Record<string, unknown>> = { figures: {}, texts: {} };
  for (const [name, value] of Object.entries(event))
    parts[textFields.includes(name) ? "texts" : "figures"][name] = value;
  return parts;
}

function cleanText(text: string, secrets: Secrets): string {
  return cut(
    redactShapes(secrets.redact(text.slice(0, MAX_REDACTED_LENGTH)).slice(0, 2 * MAX_TEXT_LENGTH)),
    MAX_TEXT_LENGTH,
  );
}

/** Reads no further than the cut, so that huge arguments do not hold up the turn. */
function cleanData(data: unknown, secrets: Secrets): unknown {
  let room = MAX_DATA_LENGTH;
  const text = (given: string): string => {
    const cleaned = cleanText(given, secrets);
    room -= cleaned.length;
    return cleaned;
  };
  const visit = (value: unknown): unknown => {
    room--;
    if (typeof value === "string") return text(value);
    if (!value || typeof value !== "object") return value;
    const entries: [string, unknown][] = [];
    for (const [key, part] of Object.entries(Array.isArray(value) ? value.slice(0, MAX_DATA_LENGTH) : value)) {
      if (room < 0) break;
      const isSecret = isSecretField(key) ? typeof part !== "boolean" : isSecretArgument(key, part);
      entries.push([Array.isArray(value) ? key : text(key), visit(isSecret ? redacted : part)]);
    }
    return Array.isArray(value) ? entries.map(([, part]) => part) : Object.fromEntries(entries);
  };
  const json = JSON.stringify(visit(data) ?? null);
  return json.length > MAX_DATA_LENGTH ? cut(json, MAX_DATA_LENGTH) : JSON.parse(json);
}

/** An argument named `key` is as often a column or an entry of a map, so there the value decides. */
function isSecretArgument(name: string, value: unknown): boolean {
  return typeof value === "string" && isSecretName(name) && !(/key$/i.test(name) && strengthOf(value) === "weak");
}

function cut(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;
}
