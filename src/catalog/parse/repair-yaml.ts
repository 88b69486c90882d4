import { isRecord } from "../../util/json.js";
import { LineError, type Warn } from "./problem.js";
import { parseYaml } from "./yaml-document.js";

const MAX_DEPTH = 5;
// A key may end in a full-width colon or lack the space after it, but `https://` and `C:\` start none.
const entryStart = /^([\p{L}\p{N}_.-]+|"[^"]*"|'[^']*') *[:：](?![/\\])(.*)$/u;
const itemStart = /^(-) (.*)$/;
const structuredKey = /^(metadata|requires|dependencies)$/;
const closers: Record<string, string> = { '"': '"', "'": "'", "[": "]", "{": "}" };

/**
 * Quotes each value that is prose and not YAML, and leaves every other entry alone.
 * The result has the same number of lines, so later errors still point at the right one.
 */
export function repairYaml(yaml: string, firstLine: number, warn: Warn): string {
  const lines = yaml.split("\n").map((line) => line.replace(/^[\t \u00a0\u3000]+/, asSpaces));
  const repaired = repairBlock(lines, firstLine, 0, warn).join("\n");
  const indented = yaml.split("\n").findIndex((line) => /^ *[\t\u00a0\u3000]/.test(line));
  if (indented >= 0) warn(`line ${firstLine + indented}: YAML is indented with plain spaces only.`);
  return repaired;
}

function asSpaces(indent: string): string {
  return indent.replace(/[\t\u3000]/g, "  ").replaceAll("\u00a0", " ");
}

function isContent(line: string): boolean {
  return /^\s*[^\s#]/.test(line);
}

function repairBlock(lines: string[], firstLine: number, depth: number, warn: Warn): string[] {
  const first = lines.findIndex(isContent);
  const indent = lines[first]?.search(/\S/) ?? 0;
  const start = itemStart.test(lines[first]?.trimStart() ?? "") ? itemStart : entryStart;
  const starts = lines.flatMap((line, index) => (line.search(/\S/) <= indent && start.test(line.trim()) ? index : []));
  if (starts[0] !== first) return lines;
  const entries = starts.flatMap((from, index) => {
    const [head = "", ...rest] = lines.slice(from, starts[index + 1]);
    const [, key = "", value = ""] = start.exec(head.trim()) ?? [];
    const entry = {
      lead: " ".repeat(indent) + (start === itemStart ? "-" : `${key}:`),
      key,
      value: value.trim(),
      rest,
    };
    const line = firstLine + from;
    const tidy = `${entry.lead} ${entry.value}`;
    if (!isValidEntry([tidy, ...rest].join("\n"))) return repairEntry(entry, line, depth, warn);
    if (!`${head} `.startsWith(`${entry.lead} `))
      warn(`line ${line}: Write "${key}: " with a plain colon and a space.`);
    return [tidy, ...rest];
  });
  return [...lines.slice(0, first), ...entries];
}

interface Entry {
  /** The indent and `key:`, or the indent and `-`. */
  lead: string;
  key: string;
  value: string;
  rest: string[];
}

function repairEntry({ lead, key, value, rest }: Entry, line: number, depth: number, warn: Warn): string[] {
  const child = rest.find(isContent)?.trim() ?? "";
  const hasChildren = !value && key !== "description" && (entryStart.test(child) || itemStart.test(child));
  if (hasChildren) return [lead, ...(depth < MAX_DEPTH ? repairBlock(rest, line + 1, depth + 1, warn) : rest)];
  const text = [value.replace(/^[|>][-+]?$/, ""), ...rest.filter((each) => !/^#/.test(each))]
    .map((each) => each.trim())
    .filter(Boolean)
    .join(" ");
  // Broken structure is not prose: as text, it would silently lose what it holds.
  if (structuredKey.test(key) && /^[[{]/.test(text)) return [`${lead} ${value}`, ...rest];
  const misindented = rest.findIndex((each) => /^ {1,4}(name|description|metadata|allowed-tools): /.test(each));
  if (misindented >= 0)
    throw new LineError(line + 1 + misindented, `This field is indented under "${key}". Unindent it.`);
  const closer = closers[text.charAt(0)];
  if (closer && !text.includes(closer, 1)) {
    throw new LineError(line, `The value of "${key}" opens with ${text.charAt(0)} and has no closing ${closer}.`);
  }
  const what = key === "-" ? "This list item" : `"${key}"`;
  warn(`line ${line}: ${what} is not valid YAML, and was read as plain text. Put it in quotes.`);
  return [`${lead} ${JSON.stringify(unquote(text))}`, ...rest.map(() => "")];
}

function isValidEntry(entry: string): boolean {
  const { errors, contents } = parseYaml(entry);
  // `*Beta*` is Markdown, though YAML takes it for an alias.
  return !errors.length && isRecord(contents) && !/^[^\n:]*[:-] \*\S*\*$/m.test(entry);
}

/** `"Say "hi" twice"` was meant as one quoted text, while `"Hi" or "bye"` starts with a quoted word. */
function unquote(text: string): string {
  const quote = text.charAt(0);
  if (!`"'`.includes(quote) || !text.endsWith(quote)) return text;
  const inner = text.slice(1, -1);
  const next = inner.indexOf(quote);
  return next > 0 && /^\S.[\s,]/.test(inner.slice(next - 1, next + 2)) ? text : inner;
}
