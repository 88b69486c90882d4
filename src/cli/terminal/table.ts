import stringWidth from "string-width";
import { plain } from "./plain.js";

const GAP_WIDTH = 2;
const MIN_LAST_COLUMN_WIDTH = 10;

/** Aligns columns by display width, one line a row, with no final newline. Cells may hold untrusted text. */
export function formatTable(rows: string[][]): string {
  const cleaned = rows.map((row) => row.map((cell) => plain(cell).replace(/[\n\t]+/g, " ")));
  const widths: number[] = [];
  for (const row of cleaned) {
    for (const [column, cell] of row.slice(0, -1).entries()) {
      widths[column] = Math.max(widths[column] ?? 0, stringWidth(cell) + GAP_WIDTH);
    }
  }
  return cleaned.map((row) => formatRow(row, widths)).join("\n");
}

function formatRow(row: string[], widths: number[]): string {
  const start = row
    .slice(0, -1)
    .map((cell, column) => cell + " ".repeat((widths[column] ?? 0) - stringWidth(cell)))
    .join("");
  const last = row.at(-1) ?? "";
  // Pipes and files have no width, and get the whole text.
  const { columns } = process.stdout;
  const shown = columns ? cut(last, Math.max(columns - stringWidth(start), MIN_LAST_COLUMN_WIDTH)) : last;
  return (start + shown).trimEnd();
}

const graphemes = new Intl.Segmenter();

/** Shortens one line of plain text to `width` terminal columns, ending it with "..." if anything was left out. */
export function cut(text: string, width: number): string {
  let used = 0;
  let kept = "";
  for (const { segment } of graphemes.segment(text)) {
    used += stringWidth(segment);
    // We write three dots, because Chinese terminals disagree on how wide "…" is.
    if (used > width) return `${kept}...`;
    if (used <= width - 3) kept += segment;
  }
  return text;
}

/** The nodes beneath `root`, each with the lines that lead to it. A node's children are shown once. */
export function treeRows<Node>(root: Node, childrenOf: (node: Node) => Node[]): { branch: string; node: Node }[] {
  const opened = new Set<Node>();
  const beneath = (parent: Node, indent: string): { branch: string; node: Node }[] => {
    if (opened.has(parent)) return [];
    opened.add(parent);
    return childrenOf(parent).flatMap((node, index, { length }) => {
      const isLast = index === length - 1;
      return [
        { branch: `${indent}${isLast ? "└─" : "├─"} `, node },
        ...beneath(node, indent + (isLast ? "   " : "│  ")),
      ];
    });
  };
  return beneath(root, "");
}
