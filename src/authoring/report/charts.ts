import { html } from "hono/html";
import { count } from "../../util/format.js";
import type { Markup } from "./page.js";

type Format = (value: number) => string;

interface Column {
  label: string;
  /** One for each series. */
  values: (number | null)[];
}

const seriesClasses = ["first", "second"];
const HISTOGRAM_BINS = 12;
const MAX_LABELS = 3;

const share = (part: number): string => `${(part * 100).toFixed(2)}%`;

/** A bar from 0 to 1, with its interval as a line. */
export function meter(value: number, interval?: [number, number] | null): Markup {
  const line =
    interval &&
    html`<rect class="interval" x="${share(interval[0])}" width="${share(interval[1] - interval[0])}" y="11" height="2"/>`;
  return html`<svg class="meter" aria-hidden="true"><rect class="track" width="100%" y="1" height="8" rx="2"/><rect class="first" width="${share(value)}" y="1" height="8" rx="2"/>${line}</svg>`;
}

/** One or two series, side by side. `ticks` are spread from edge to edge, in place of the columns' labels. */
export function columnChart(series: string[], columns: Column[], format: Format, ticks?: string[]): Markup | "" {
  const values = columns.flatMap(({ values }) => values).filter((value) => value !== null);
  if (values.length === 0) return "";
  const top = 2 * roundUp(Math.max(...values) / 2);
  const slot = 1 / columns.length;
  const width = Math.min(0.12, (slot * 0.8) / series.length);
  const bars = columns.map(({ label, values }, column) =>
    values.map((value, index) => {
      if (!value) return "";
      const x = (column + 0.5) * slot + (index - series.length / 2) * width;
      const height = Math.max(0.01, value / top);
      return html`<rect class="${seriesClasses[index]}" x="${share(x)}" width="${share(width)}" y="${share(1 - height)}" height="${share(height)}"><title>${label}: ${format(value)} (${series[index]})</title></rect>`;
    }),
  );
  const isFew = !ticks && columns.length <= MAX_LABELS;
  const labels = ticks ?? (isFew ? columns : [columns[0], columns.at(-1)]).map((column) => column?.label);
  return html`<figure>
<div class="y">${[top, top / 2, 0].map((value) => html`<span>${format(value)}</span>`)}</div>
<svg class="plot" role="img" aria-label="${series.join(" and ")}">${[0, 0.5, 1].map((y) => html`<line x2="100%" y1="${share(y)}" y2="${share(y)}"/>`)}${bars}</svg>
<div class="x ${isFew && "few"}">${labels.map((label) => html`<span>${label}</span>`)}</div>
<figcaption>${series.map((name, index) => html`<svg aria-hidden="true"><rect class="${seriesClasses[index]}" width="100%" height="100%" rx="2"/></svg>${name}`)}</figcaption>
</figure>`;
}

/** How many of the values fall in each range. */
export function histogram(what: string, values: number[], format: Format): Markup | "" {
  if (values.length === 0) return "";
  const step = roundUp(values.reduce((a, b) => Math.max(a, b)) / HISTOGRAM_BINS);
  const binOf = (value: number): number => Math.min(HISTOGRAM_BINS - 1, Math.floor(value / step));
  const columns = Array.from({ length: HISTOGRAM_BINS }, (_, bin) => ({
    label: `${format(bin * step)} to ${format((bin + 1) * step)}`,
    values: [values.filter((value) => binOf(value) === bin).length],
  }));
  const ticks = [0, 0.5, 1].map((part) => format(part * HISTOGRAM_BINS * step));
  return columnChart([what], columns, count, ticks);
}

/** The next whole number that reads well on an axis. */
function roundUp(value: number): number {
  if (value <= 1) return 1;
  const power = 10 ** Math.floor(Math.log10(value));
  return Math.ceil(([1, 1.5, 2, 2.5, 3, 4, 5, 6, 8].find((step) => step * power >= value) ?? 10) * power);
}
