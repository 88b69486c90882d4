// authoring/report/ writes the self-contained HTML pages of `eval --html` and `stats --html`. This file has the frame
// and the building blocks that both pages use.

import { createHash } from "node:crypto";
import { html, raw } from "hono/html";
import { style } from "./style.js";

/** HTML in which every interpolated text has been escaped. */
export type Markup = ReturnType<typeof html>;
export type Tone = "good" | "bad" | "warn" | "";
type Content = Markup | string;

// Only this one style sheet is allowed, so charts take their sizes from SVG attributes.
const styleHash = createHash("sha256").update(style).digest("base64");
const policy = `default-src 'none'; style-src 'sha256-${styleHash}'; base-uri 'none'; form-action 'none'`;

export function page(title: string, subtitle: string, parts: Content[]): string {
  return String(html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${raw(style)}</style>
<header><h1>${title}</h1><p class="note">${subtitle}</p></header>
<main>${parts}</main>
</html>
`);
}

export function section(title: string, note: string, content: Content | Markup[]): Markup {
  const body = Array.isArray(content) ? content.length > 0 && content : content;
  return html`<section aria-label="${title}"><h2>${title}</h2><p class="note">${note}</p>${body || html`<p>None.</p>`}</section>\n`;
}

/** Puts two sections side by side, where there is room. */
export function pair(left: Markup, right: Markup): Markup {
  return html`<div class="pair">${left}${right}</div>`;
}

export function tiles(figures: [label: string, value: string, tone?: Tone, note?: string][]): Markup {
  return html`<dl class="tiles">${figures.map(
    ([label, value, tone, note]) =>
      html`<div><dt>${label}</dt><dd class="${tone}">${value}<small>${note}</small></dd></div>`,
  )}</dl>`;
}

/** The first `textColumns` hold text, and the rest figures. With no rows there is no table. */
export function table(heads: string[], rows: Content[][], textColumns = 1): Content {
  if (rows.length === 0) return "";
  const kind = (column: number): Content => (column < textColumns ? html` class="text"` : "");
  return html`<div class="scroll"><table>
<thead><tr>${heads.map((head, column) => html`<th${kind(column)}>${head}</th>`)}</tr></thead>
<tbody>${rows.map((row) => html`<tr>${row.map((cell, column) => html`<td${kind(column)}>${cell}</td>`)}</tr>\n`)}</tbody>
</table></div>`;
}

export function tag(text: string, tone: Tone = ""): Markup {
  return html`<span class="tag ${tone}">${text}</span>`;
}

/** A collapsible item. The first three of a list start open. */
export function folded(place: number, summary: Markup, content: Markup | Markup[]): Markup {
  return html`<details${place < 3 && " open"}><summary>${summary}</summary>${content}</details>\n`;
}

/** Keeps a long list short, with the rest one click away. */
export function firstFew(items: Markup[]): Markup[] {
  const rest = items.slice(20);
  return rest.length
    ? [...items.slice(0, 20), html`<details><summary>${rest.length} more</summary>${rest}</details>`]
    : items;
}

export function steps(items: { label: Content; content: Markup; ok: boolean }[]): Markup {
  return html`<ol class="steps">${items.map(
    ({ label, content, ok }) => html`<li class="${ok || "failed"}"><small>${label}</small><div>${content}</div></li>\n`,
  )}</ol>`;
}
