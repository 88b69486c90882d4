import { type Document, isAlias, isMap, isNode, isScalar, isSeq, visit } from "yaml";
import { messageOf } from "../../util/errors.js";
import { LineError, lineAt, type Warn } from "./problem.js";
import { repairYaml } from "./repair-yaml.js";
import { type Fields, parseYaml, repeatedKeys } from "./yaml-document.js";

const MAX_ALIASES = 50;
// The time to parse follows the count of these marks, not the length of the text.
const MAX_MARKS = 2000;
const mark = /[[\]{},'"\\]|[-:?]\s|\s[&*!|>]/g;
const proseKey = /^(description|when[-_]?to[-_]?use)$/i;

/** The fields of front matter that starts on the file's line `firstLine`. */
export function readFrontMatter(written: string, firstLine: number, warn: Warn): Fields {
  if ((written.match(mark)?.length ?? 0) > MAX_MARKS) {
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
