import type { Row } from "./bench.js";
import { contenders } from "./contenders.js";

const colors = ["#0072b2", "#d55e00", "#e69f00", "#666666"];
const plot = { left: 84, right: 560, top: 56, bottom: 336 };
const labelHeight = 17;

/** Tokens against skills, both on logarithmic scales. `rows` has one row for each size. */
export function chartOf(sizes: number[], rows: Row[]): string {
  const scale = (low: number, high: number, from: number, to: number) => (value: number) =>
    Math.round(from + ((to - from) * Math.log(value / low)) / Math.log(high / low));
  const x = scale(Math.min(...sizes), Math.max(...sizes), plot.left, plot.right);
  const y = scale(100, 2_000_000, plot.bottom, plot.top);
  const text = (left: number, top: number, words: string | number, attributes = ""): string =>
    `<text x="${left}" y="${top}" ${attributes}>${words.toLocaleString("en")}</text>`;
  const ends = contenders.map((_, place) => rows[sizes.length - 1]?.values[place] as number);

  // From the highest line down, so that a label can move below the one before it.
  let lastLabel = 0;
  const lines = [...contenders.entries()]
    .sort(([a], [b]) => (ends[b] as number) - (ends[a] as number))
    .flatMap(([place, name]) => {
      const [color, end] = [colors[place], ends[place] as number];
      const points = sizes.map((size, index) => [x(size), y(rows[index]?.values[place] as number)]);
      lastLabel = Math.max(y(end) + 4, lastLabel + labelHeight);
      return [
        `<polyline points="${points.join(" ")}" fill="none" stroke="${color}" stroke-width="2"/>`,
        ...points.map(([left, top]) => `<circle cx="${left}" cy="${top}" r="3" fill="${color}"/>`),
        text(plot.right + 10, lastLabel, `${name}: ${end.toLocaleString("en")}`, `fill="${color}"`),
      ];
    });
  const title = "Tokens in the first request, tools included";
  return [
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 390" font-family="sans-serif" font-size="13">',
    `<title>${title}</title>`,
    '<rect width="760" height="390" fill="#fff"/>',
    text(plot.left, 30, title, 'font-size="16" font-weight="bold"'),
    ...[100, 1000, 10_000, 100_000, 1_000_000].flatMap((tokens) => [
      `<path d="M${plot.left} ${y(tokens)}H${plot.right}" stroke="#ddd"/>`,
      text(plot.left - 10, y(tokens) + 4, tokens, 'text-anchor="end"'),
    ]),
    ...sizes.map((size) => text(x(size), plot.bottom + 20, size, 'text-anchor="middle"')),
    text(
      (plot.left + plot.right) / 2,
      plot.bottom + 42,
      "Skills (both scales are logarithmic)",
      'text-anchor="middle"',
    ),
    ...lines,
    "</svg>\n",
  ].join("\n");
}
