import { redacted } from "./secret-shapes.js";
import type { Secrets } from "./secrets.js";

/** One `[redacted]` in a text as it was shown. */
interface Marker {
  at: number;
  /** What comes before it on its line. */
  lead: string;
  /** The last word of `lead`, with the punctuation after it. */
  label: string;
}

const MAX_LEAD_LENGTH = 200;
/** How far back the name of a marker's section is looked for. */
const MAX_CONTEXT_LENGTH = 1000;

/**
 * Undoes redaction in the new text of a file: each `[redacted]` gets back what the old text has in that place. Only the
 * file's own secrets come back, so a marker cannot fetch one from elsewhere.
 *
 * @returns The text, and the line of the first marker whose place is unknown or unclear. Such markers are left as they are.
 */
export function restoreSecrets(edited: string, old: string, secrets: Secrets): { text: string; unclearLine?: number } {
  const shown = secrets.redact(old);
  const values = hiddenValues(old, secrets);
  const originals = markersIn(shown).map((marker, index) => ({ ...marker, value: values[index] }));
  const markers = markersIn(edited);
  const sameStart = commonLength(shown, edited, (index) => index);
  const sameEnd = commonLength(shown, edited, (index) => -1 - index);
  const byLead = valuesBy(originals, "lead");
  const byLabel = valuesBy(originals, "label");

  const hasSameCount = markers.length === originals.length;

  const restored = markers.map(({ at, lead, label }, index) => {
    const isInSameEnd = edited.length - at <= sameEnd;
    // Where the text is unchanged from the file's start or up to its end, the position settles it.
    const byPosition = [
      at + redacted.length <= sameStart ? originals[index] : undefined,
      isInSameEnd && hasSameCount ? originals[index] : undefined,
    ].flatMap((original) => (original?.label === label ? [original.value] : []));
    const candidates = [new Set(byPosition), byLead.get(lead), byLabel.get(label)].find((found) => found?.size);
    if (candidates?.size === 1) return [...candidates][0];
    // Sections often end alike, so once one is added or removed, the end alone could give a marker another's secret.
    const expected = hasSameCount ? originals[index] : isInSameEnd ? originals.at(index - markers.length) : undefined;
    if (expected?.label !== label) return undefined;
    const likeness = (original: Marker): number => commonLead(shown, original.at, edited, at);
    const best = likeness(expected);
    const hasRival = originals.some((other) => other.value !== expected.value && likeness(other) >= best);
    return hasRival ? undefined : expected.value;
  });
  const unclear = markers[restored.indexOf(undefined)];
  let index = 0;
  return {
    text: edited.replaceAll(redacted, () => restored[index++] ?? redacted),
    unclearLine: unclear && edited.slice(0, unclear.at).split("\n").length,
  };
}

/** What each marker of the redacted text stands for. One that the file itself holds stands for itself. */
function hiddenValues(text: string, secrets: Secrets): string[] {
  const literalsIn = (part: string): string[] => markersIn(part).map(() => redacted);
  let from = 0;
  const values = secrets.find(text).flatMap(({ start, end }) => {
    const before = text.slice(from, start);
    from = end;
    return [...literalsIn(before), text.slice(start, end)];
  });
  return [...values, ...literalsIn(text.slice(from))];
}

function markersIn(text: string): Marker[] {
  const markers: Marker[] = [];
  for (let at = text.indexOf(redacted); at >= 0; at = text.indexOf(redacted, at + 1)) {
    const before = text.slice(Math.max(0, at - MAX_LEAD_LENGTH), at);
    const lead = before.slice(before.lastIndexOf("\n") + 1);
    // A file may be indented anew. Quotes count, since a value is escaped to suit them.
    const label = /[\p{L}\d_.-]*[^\p{L}\d]*$/u.exec(lead)?.[0].replace(/\s/g, "") ?? "";
    markers.push({ at, lead, label });
  }
  return markers;
}

function valuesBy<Value>(originals: (Marker & { value: Value })[], field: "lead" | "label"): Map<string, Set<Value>> {
  const groups = new Map<string, Set<Value>>();
  for (const original of originals) {
    groups.set(original[field], (groups.get(original[field]) ?? new Set<Value>()).add(original.value));
  }
  return groups;
}

/** How many characters are the same just before a place in each of two texts. */
function commonLead(a: string, placeInA: number, b: string, placeInB: number): number {
  const before = (text: string, at: number): string => text.slice(Math.max(0, at - MAX_CONTEXT_LENGTH), at);
  return commonLength(before(a, placeInA), before(b, placeInB), (index) => -1 - index);
}

function commonLength(a: string, b: string, position: (index: number) => number): number {
  let length = 0;
  while (length < Math.min(a.length, b.length) && a.at(position(length)) === b.at(position(length))) length++;
  return length;
}
