import matter from "gray-matter";
import { LineError, lineAt } from "./problem.js";

const MAX_LINES = 1000;
const MAX_CHARACTERS = 32_768;

export interface SplitFile {
  /** The text between the fences, and the file's line on which it starts. */
  frontMatter?: { yaml: string; line: number };
  body: string;
}

// gray-matter's own engines run `---js` front matter and expand YAML aliases without bound.
// Ours only hands the text over, and the fences that it sees never name a language.
const engines = { yaml: (yaml: string): object => ({ yaml }) };

/** Parts the front matter from the body, forgiving line endings and stray space around the fences. */
export function splitFile(source: string): SplitFile {
  const text = source.replace(/\r\n?/g, "\n");
  const start = contentStart(text);
  const line = lineAt(text, start);
  const [opening = "", ...lines] = text.slice(start).split("\n", MAX_LINES + 2);
  const fence = /^(?:-{3,}|\+{3}(?=\s*$))(.*)/.exec(opening);
  if (!fence) {
    if (/^(name|description):/.test(opening)) throw new LineError(line, "The front matter has no opening --- line.");
    return { body: text.trim() };
  }
  if (opening.startsWith("+") || !/^(ya?ml|json|#.*)?$/i.test(fence[1]?.trim() ?? "")) {
    throw new LineError(line, "Front matter must be YAML, opened by --- alone on a line. It is never executed.");
  }
  const end = closingFence(lines);
  if (end < 0 && lines.length <= MAX_LINES)
    throw new LineError(line, "The front matter is never closed by a --- line.");
  const block = lines.slice(0, end).join("\n");
  if (end < 0 || block.length > MAX_CHARACTERS) {
    throw new LineError(
      line,
      `The front matter must close within ${MAX_LINES} lines and ${MAX_CHARACTERS} characters.`,
    );
  }
  const rest = text.slice(start + [opening, ...lines.slice(0, end + 1)].join("\n").length);
  const { data, content } = matter(`---\n${block}\n---${rest}`, { engines });
  return { frontMatter: { yaml: `${data.yaml?.slice(1) ?? ""}\n`, line: line + 1 }, body: content.trim() };
}

/** Where the file starts, past blank lines and a licence comment. */
function contentStart(text: string): number {
  const first = text.length - text.trimStart().length;
  const commentEnd = text.startsWith("<!--", first) ? text.indexOf("-->", first) : -1;
  if (commentEnd < 0) return first;
  const rest = text.slice(commentEnd + 3).trimStart();
  return /^---\s+[\w-]+:/.test(rest) ? text.length - rest.length : first;
}

/** An indented `---` closes the front matter too, unless it is part of a `|` or `>` block of text. */
function closingFence(lines: readonly string[]): number {
  let blockIndent = Number.POSITIVE_INFINITY;
  let opensBlock = false;
  for (const [index, line] of lines.entries()) {
    const indent = line.search(/\S/);
    if (indent < 0) continue;
    if (opensBlock && indent > 0) blockIndent = indent;
    opensBlock = false;
    if (indent >= blockIndent) continue;
    blockIndent = Number.POSITIVE_INFINITY;
    if (/^-{3,}(\s+#.*)?$/.test(line.trim())) return index;
    if (line.startsWith("---")) return -1;
    opensBlock = /: +[|>][-+\d]{0,2}$/.test(line.trimEnd());
  }
  return -1;
}
