import { Marked, type MarkedToken, type Token, type Tokens } from "marked";
import cjkFriendly from "marked-cjk-friendly";
import wrapAnsi from "wrap-ansi";
import { colorsFor } from "../terminal/colors.js";
import { drawGrid } from "./grid.js";

const colors = colorsFor(process.stdout);

// CommonMark alone does not see bold in "**注意：**请带伞".
const marked = new Marked(cjkFriendly(), {
  tokenizer: {
    // One tilde is a range ("3~9℃"), not the start of struck-out text. `false` hands over to marked's own rule.
    del: (source: string): false | undefined => (source.startsWith("~~") ? false : undefined),
    // A link's definition comes after its use has been printed, so it stays visible as text.
    def: (): undefined => undefined,
  },
});

/** The paragraphs, lists, tables and other blocks of a text. */
export function parseBlocks(text: string): Token[] {
  return marked.lexer(text).filter((token) => token.type !== "space");
}

/** Draws blocks for a terminal that is `width` columns wide. */
export function renderBlocks(blocks: Token[], width: number, separator = "\n\n"): string {
  return blocks
    .filter((block) => block.type !== "space" && block.type !== "checkbox")
    .map((block) => renderBlock(block as MarkedToken, width))
    .join(separator);
}

function renderBlock(block: MarkedToken, width: number): string {
  switch (block.type) {
    case "heading":
      return wrap(colors.bold(colors.cyan(renderInline(block.tokens))), width);
    case "code":
      // Code is neither indented nor wrapped, so that it can be copied.
      return colors.yellow(block.text);
    case "blockquote":
      return renderBlocks(block.tokens, width - 2).replace(/^/gm, colors.dim("│ "));
    case "list":
      return block.items.map((item, index) => renderItem(item, markerOf(block, item, index), width)).join("\n");
    case "table":
      return renderTable(block, width);
    case "hr":
      return colors.dim("─".repeat(Math.max(width, 1)));
    default:
      return wrap(renderInline([block]).trimEnd(), width);
  }
}

function markerOf(list: Tokens.List, item: Tokens.ListItem, index: number): string {
  const bullet = list.ordered ? `${Number(list.start) + index}. ` : "• ";
  return item.task ? `${bullet}[${item.checked ? "x" : " "}] ` : bullet;
}

function renderItem(item: Tokens.ListItem, marker: string, width: number): string {
  const body = renderBlocks(item.tokens, width - marker.length, "\n");
  return marker + body.replaceAll("\n", `\n${" ".repeat(marker.length)}`);
}

function renderTable(table: Tokens.Table, width: number): string {
  const header = table.header.map((cell) => colors.bold(renderInline(cell.tokens)));
  const rows = table.rows.map((row) => row.map((cell) => renderInline(cell.tokens)));
  return drawGrid({ header, rows, align: table.align }, width);
}

function renderInline(tokens: Token[]): string {
  return tokens.map((token) => renderSpan(token as MarkedToken)).join("");
}

function renderSpan(span: MarkedToken): string {
  switch (span.type) {
    case "strong":
      return colors.bold(renderInline(span.tokens));
    case "em":
      return colors.italic(renderInline(span.tokens));
    case "del":
      // Without styles, dropping the tildes would reverse the meaning.
      return colors.isColorSupported ? colors.strikethrough(renderInline(span.tokens)) : span.raw;
    case "codespan":
      return colors.yellow(span.text);
    case "link":
    case "image": {
      // The address is always shown: a label must not hide where a link leads.
      const label = span.type === "link" ? renderInline(span.tokens) : span.text;
      return label === span.href ? colors.underline(label) : `${label} (${colors.underline(span.href)})`;
    }
    case "checkbox":
      // It is part of the item's marker.
      return "";
    case "br":
      return "\n";
    case "html":
      return span.raw.replace(/<br\s*\/?>/gi, "\n");
    case "escape":
      return span.text;
    case "paragraph":
    case "text":
      return span.tokens ? renderInline(span.tokens) : span.text;
    default:
      return span.raw;
  }
}

function wrap(text: string, width: number): string {
  // An address stays clickable only if it is the terminal that breaks it.
  if (text.includes("://")) return text;
  // Chinese prose has no spaces to break at; an English sentence that names 北京 does.
  return wrapAnsi(text, Math.max(width, 2), { hard: true, wordWrap: !/\p{Script=Han}{5}/u.test(text) });
}
