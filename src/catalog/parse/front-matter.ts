import matter from "gray-matter";
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, visit } from "yaml";
import { messageOf } from "../../util/errors.js";
import { LineError, lineAt, type Warn } from "./problem.js";
import { repairYaml } from "./repair-yaml.js";
import { type Fields, parseYaml, repeatedKeys } from "./yaml-document.js";

const MAX_LINES = 1000;
const MAX_CHARACTERS = 32_768;
const MAX_ALIASES = 50;
// The time to parse follows the count of punctuation marks, not the length of the text.
const MAX_MARKS = 2000;
const punctuation = /[[\]{},'"\\]|[-:?]\s|\s[&*!|>]/g;
const proseKey = /^(description|when[-_]?to[-_]?use)$/i;
const textBlock = /: +[|>][-+\d]{0,2}\s*\n([ \t]+)\S.*(?:\n(?:\1.*|[ \t]*$))*/;
const looseFence = /^[^\S\n]*-{3,}(?:[ \t]+#.*)?[^\S\n]*$/;
const textBlockOrFence = new RegExp(`${textBlock.source}|(?<fence>${looseFence.source})`, "gm");

/** Reads a SKILL.md's front matter, if it has any, and its body. Line endings and stray space are forgiven. */
export function readFrontMatter(source: string, warn: Warn): { fields?: Fields; body: string } {
  const text = source.replace(/\r\n?/g, "\n");
  const start = contentStart(text);
  const line = lineAt(text, start);
  const [opening = ""] = text.slice(start).split("\n", 1);
  if (!opensFrontMatter(opening, line)) return { body: text.trim() };

  // gray-matter takes quadratic time over blank lines, so it sees no more of the file than front matter may fill.
  const rest = `${text.slice(start + opening.length)}\n`;
  const head = rest
    .slice(0, MAX_CHARACTERS + "\n\n---\n".length)
    .split("\n", MAX_LINES + 2)
    .join("\n");
  const tidyHead = `---${tidyClosingFence(head)}\n`;
  const limits = `must close within ${MAX_LINES} lines and ${MAX_CHARACTERS} characters`;
  const unclosed = `The front matter ${head.length < rest.length ? limits : "is never closed by a --- line"}.`;
  if (!tidyHead.includes("\n---\n")) throw new LineError(line, unclosed);

  // gray-matter's own engines run JavaScript and expand YAML aliases without bound. The opening line that it is given
  // names no language, so it can reach only this engine.
  const yaml = (block: string): Fields => {
    if (block.includes("\n---")) throw new LineError(line, unclosed);
    return readFields(`${block.slice(1)}\n`, line + 1, warn);
  };
  const { data, content } = matter(tidyHead, { delimiters: ["---", "---\n"], engines: { yaml } });
  return { fields: data, body: (content.slice(0, -1) + rest.slice(head.length)).trim() };
}

/** Where the file starts, past blank lines and a licence comment. */
function contentStart(text: string): number {
  const first = text.length - text.trimStart().length;
  const commentEnd = text.startsWith("<!--", first) ? text.indexOf("-->", first) : -1;
  if (commentEnd < 0) return first;
  const rest = text.slice(commentEnd + 3).trimStart();
  return /^---\s+[\w-]+:/.test(rest) ? text.length - rest.length : first;
}

function opensFrontMatter(opening: string, line: number): boolean {
  if (/^(name|description):/.test(opening)) throw new LineError(line, "The front matter has no opening --- line.");
  if (/^-{3,}\s*(ya?ml|json|#.*)?$/i.test(opening.trimEnd())) return true;
  if (!/^(---|\+{3}\s*$)/.test(opening)) return false;
  throw new LineError(line, "Front matter must be YAML, opened by --- alone on a line. It is never executed.");
}

/** Strips the indent, extra dashes or comment from the closing fence. In a `|` or `>` block, `---` is only text. */
function tidyClosingFence(head: string): string {
  for (const { groups, index } of head.matchAll(textBlockOrFence)) {
    if (groups?.fence) return `${head.slice(0, index)}---${head.slice(index + groups.fence.length)}`;
  }
  return head;
}

/** The fields of front matter that starts on the file's line `firstLine`. */
function readFields(written: string, firstLine: number, warn: Warn): Fields {
  if ((written.match(punctuation)?.length ?? 0) > MAX_MARKS) {
    throw new LineError(firstLine, `The front matter has over ${MAX_MARKS} brackets, commas and other YAML marks.`);
  }
  let yaml = written;
  let document = parseYaml(yaml);
  const lineOf = (offset: number): number => firstLine - 1 + lineAt(yaml, Math.min(offset, yaml.length - 1));
  if (document.errors.length || isScalar(document.contents) || aliasesOf(document, yaml).some((alias) => alias.stray)) {
    yaml = repairYaml(yaml, firstLine, warn);
    document = parseYaml(yaml);
  }
  const [error] = document.errors;
  if (error) throw new LineError(lineOf(error.pos[0]), `The front matter is not valid YAML: ${error.message}.`);
  if (!document.contents) return {};
  if (!isMap(document.contents)) throw new LineError(firstLine, 'The front matter must be "key: value" lines.');
  for (const { key, offset } of repeatedKeys(document).slice(0, 10)) {
    warn(`line ${lineOf(offset)}: "${key}" is set twice. The last value is used.`);
  }

  for (const pair of document.contents.items) {
    if (!isScalar(pair.key) || !proseKey.test(String(pair.key.value)) || !isNode(pair.value)) continue;
    const prose = misreadProse(yaml, pair.key.range[1], pair.value);
    if (prose === undefined) continue;
    pair.value = document.createNode(prose) as typeof pair.value;
    warn(`line ${lineOf(pair.key.range[0])}: "${pair.key.value}" was read as plain text. Put it in quotes.`);
  }

  const aliases = aliasesOf(document, yaml);
  try {
    if (aliases.length > MAX_ALIASES) throw new RangeError(`there are more than ${MAX_ALIASES}`);
    return document.toJS();
  } catch (cause) {
    throw new LineError(lineOf(aliases[0]?.offset ?? 0), `The YAML aliases cannot be expanded: ${messageOf(cause)}.`);
  }
}

/** A stray alias has no anchor before it, as in `description: *Beta*`. */
function aliasesOf(document: Document, yaml: string): { offset: number; stray: boolean }[] {
  const aliases: { offset: number; stray: boolean }[] = [];
  const anchors = new Set<string>();
  if (!yaml.includes("*")) return aliases;
  visit(document, {
    Node(_, node): void {
      if (isAlias(node)) aliases.push({ offset: node.range?.[0] ?? 0, stray: !anchors.has(node.source) });
      else if (node.anchor) anchors.add(node.anchor);
    },
  });
  return aliases;
}

/** Prose that is valid YAML but loses words as YAML: `Post to #general`, `[TODO: write]`, `!Important news`. */
function misreadProse(yaml: string, keyEnd: number, value: NonNullable<Document["contents"]>): string | undefined {
  const end = value.range?.[1] ?? keyEnd;
  const restOfLine = yaml.slice(end, yaml.indexOf("\n", end));
  const isPlain = isScalar(value) && value.type === "PLAIN";
  const isCut = isPlain && /^[ \t]*#\S/.test(restOfLine);
  const isTagged = isPlain && value.tag?.startsWith("!");
  const isStructure = isMap(value) || (isSeq(value) && !value.items.every(isScalar));
  if (!isCut && !isTagged && !isStructure) return undefined;
  const written = yaml.slice(yaml.indexOf(":", keyEnd) + 1, end) + (isCut ? restOfLine : "");
  return written.replace(/\s+/g, " ").trim();
}
