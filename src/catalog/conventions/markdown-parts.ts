/** A piece of instructions. `command` is Claude Code's !`command`, or its fenced form, whose output belongs in the text. */
export interface MarkdownPart {
  kind: "prose" | "inline" | "block" | "command";
  /** Without its backticks or fences, which are `open` and `close`. */
  text: string;
  open: string;
  close: string;
}

const block =
  /^(?<blockOpen>[ \t>]*(?<fence>`{3,}|~{3,})[^`\n]*\n)(?<block>[\s\S]*?)(?<blockClose>^[ \t>]*\k<fence>[`~]*[ \t]*$|(?![\s\S]))/;
const inline = /(?<bang>(?<![^\s(])!)?(?<!`)(?<ticks>`{1,3})(?!`)(?<inline>[^\n]{1,2000}?)(?<!`)\k<ticks>(?!`)/;
const code = new RegExp(`${block.source}|${inline.source}`, "gm");

/** Splits a text so that its parts, joined, are the text again. A Markdown parser would not keep every character. */
export function markdownParts(markdown: string): MarkdownPart[] {
  const parts: MarkdownPart[] = [];
  let end = 0;
  const addProse = (text: string): number => parts.push({ kind: "prose", text, open: "", close: "" });
  for (const match of markdown.matchAll(code)) {
    const { blockOpen, block = "", blockClose = "", bang = "", ticks = "", inline = "" } = match.groups ?? {};
    addProse(markdown.slice(end, match.index));
    end = match.index + match[0].length;
    if (blockOpen) {
      parts.push({
        kind: /`!\s*$/.test(blockOpen) ? "command" : "block",
        text: block,
        open: blockOpen,
        close: blockClose,
      });
    } else parts.push({ kind: bang ? "command" : "inline", text: inline, open: bang + ticks, close: ticks });
  }
  addProse(markdown.slice(end));
  return parts;
}

export function hasInlineCommands(markdown: string): boolean {
  return /!`|`!/.test(markdown) && markdownParts(markdown).some(({ kind }) => kind === "command");
}
