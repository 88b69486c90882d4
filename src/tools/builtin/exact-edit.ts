import { distance } from "fastest-levenshtein";
import { lineAt } from "../../catalog/parse/problem.js";
import { redacted } from "../../telemetry/secret-shapes.js";
import { SkillgateError } from "../../util/errors.js";

const NAMED_PLACES = 10;
const QUOTED_LINES = 20;
const QUOTED_CHARACTERS = 2000;
/** Only this much of a line, and this many lines, are compared in the search for the nearest one. */
const COMPARED = { characters: 200, lines: 50_000 };

export interface Edit {
  old_text: string;
  new_text: string;
  all?: boolean;
}

const withLineFeeds = (text: string): string => text.replaceAll("\r\n", "\n");

/**
 * Replaces an exact piece of a text. Only line endings may differ, since a model cannot see them: new lines get the
 * ending of the line that they are put in, and all others keep theirs.
 */
export function applyEdit(text: string, edit: Edit): { text: string; count: number; firstLine: number } {
  const [plain, wanted, replacement] = [text, edit.old_text, edit.new_text].map(withLineFeeds) as [
    string,
    string,
    string,
  ];
  if (!wanted && plain) throw new SkillgateError("old_text is empty. To insert text, include a line next to it.");
  if (wanted === replacement) throw new SkillgateError("old_text and new_text are the same.");
  const places = wanted ? placesOf(wanted, plain, edit.all ? wanted.length : 1) : [0];
  if (places.length === 0)
    throw new SkillgateError(`old_text is not in the file. ${whyNot(plain, wanted, replacement)}`);
  if (places.length > 1 && !edit.all) {
    const lines = new Set(places.slice(0, NAMED_PLACES).map((place) => lineAt(plain, place)));
    throw new SkillgateError(
      `old_text matches ${places.length} places (line ${[...lines].join(", ")}${places.length > NAMED_PLACES ? ", …" : ""}). ` +
        "Include more of the text around one, or set all to true.",
    );
  }
  if (places.some((place) => cutsMarker(plain, place) || cutsMarker(plain, place + wanted.length)))
    throw new SkillgateError(
      `old_text matches a part of ${redacted}, which stands for a secret. Match all or none of it.`,
    );

  const parts: string[] = [];
  let index = 0;
  let plainIndex = 0;
  /** Moves on to a place in `plain`, and gives the text that was passed, with its own line endings. */
  const advanceTo = (place: number): string => {
    const from = index;
    for (; plainIndex < place; plainIndex++) index += text.startsWith("\r\n", index) ? 2 : 1;
    return text.slice(from, index);
  };
  const lastLineEnd = text.lastIndexOf("\n");
  let lineEnd = -1;
  for (const place of places) {
    parts.push(advanceTo(place));
    if (lineEnd < index) lineEnd = index > lastLineEnd ? lastLineEnd : text.indexOf("\n", index);
    parts.push(text[lineEnd - 1] === "\r" ? replacement.replaceAll("\n", "\r\n") : replacement);
    advanceTo(place + wanted.length);
  }
  return { text: parts.join("") + text.slice(index), count: places.length, firstLine: lineAt(plain, places[0] ?? 0) };
}

function placesOf(wanted: string, text: string, step: number): number[] {
  const places: number[] = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + step)) places.push(at);
  return places;
}

function cutsMarker(text: string, place: number): boolean {
  return text.slice(Math.max(0, place - redacted.length + 1), place + redacted.length - 1).includes(redacted);
}

/** Quotes what the model most likely meant, so that its next try can succeed without reading the file again. */
function whyNot(text: string, wanted: string, replacement: string): string {
  const lines = text.split("\n");
  const wantedLines = wanted.trim().split("\n");
  const quote = (line: number, count: number): string =>
    `From line ${line + 1}, the file has:\n${lines
      .slice(line, line + Math.min(count, QUOTED_LINES))
      .join("\n")
      .slice(0, QUOTED_CHARACTERS)}`;

  const withoutSpace = (some: string): string => some.replace(/[^\S\n]/g, "");
  const differences: [what: string, ignore: (some: string) => string][] = [
    ["spaces or tabs", withoutSpace],
    ["letter case", (some) => some.toLowerCase()],
    ["quotation marks", (some) => some.replace(/[‘’“”"]/g, "'")],
  ];
  for (const [what, ignore] of wanted.trim() ? differences : []) {
    const loose = ignore(text);
    const place = loose.indexOf(ignore(wanted.trim()));
    if (place >= 0) return `It differs in ${what}. ${quote(lineAt(loose, place) - 1, wantedLines.length)}`;
  }

  const isDone = replacement.trim() !== "" && text.includes(replacement);
  const hint = isDone ? `new_text is already there, on line ${lineAt(text, text.indexOf(replacement))}. ` : "";
  const nearest = nearestLine(lines, wantedLines[0] ?? "");
  if (nearest === undefined) return `${hint}Read the file again, and copy the text exactly.`;
  return `${hint}The nearest text differs. ${quote(nearest, wantedLines.length)}`;
}

function nearestLine(lines: string[], wanted: string): number | undefined {
  const comparable = (line: string): string => line.trim().slice(0, COMPARED.characters);
  const target = comparable(wanted);
  let best: { line?: number; distance: number } = { distance: target.length / 2 };
  for (const [line, text] of lines.slice(0, COMPARED.lines).entries()) {
    const found = distance(target, comparable(text));
    if (found < best.distance) best = { line, distance: found };
  }
  return best.line;
}
