import { excerpt, type Row } from "./sheet.ts";
import { kindOf } from "./values.ts";

export type Statistic = "mean" | "median" | "max" | "min" | "count" | "deviation";

/** What a row's words suggest. A label only says what to check: `totals.ts` decides by arithmetic. */
export interface Label {
  /** A "mention" has such a word among others, as "Total East" and "Total Wine" do. A "part" is "of which…". */
  kind: "total" | "mention" | "part" | Statistic;
  /** It could be the name of something, like the company Total, the grade Average or the person Max. */
  couldBeName: boolean;
}

const patterns: [RegExp, Label["kind"], couldBeName: boolean][] = [
  [/^(?:其中|of which\b)/, "part", false],
  [
    /(?:[合总小累共總][计計]|汇总|总和|^[计計]|[합소총]계|\b(?:grand ?|sub-? ?)totals?|(?:gesamt|zwischen)summe|итого)$/,
    "total",
    false,
  ],
  [
    /\btotals?$|^(?:sum|summe|gesamt|totale|all|overall|world|national|总[额数量]|全[部国省市县区年体校])$/,
    "total",
    true,
  ],
  [/(?:平均[值数分]?|均值)$/, "mean", false],
  [/\b(?:average|avg|mean)$/, "mean", true],
  [/^(?:中位数|median)$/, "median", true],
  [/^(?:最[大高][值分]?|max(?:imum)?)$/, "max", true],
  [/^(?:最[小低][值分]?|min(?:imum)?)$/, "min", true],
  [/^(?:计数|count)$/, "count", true],
  [/^(?:标准差|std(?:ev)?)$/, "deviation", true],
  [
    /[合总小累共總][计計]|汇总|总和|^总|^全[部国省市县区年体校公]|\b(?:(?:sub)?totals?|sum|overall|all|combined)(?![\w-])/,
    "mention",
    true,
  ],
  // The running balances of an income statement.
  [/^(?:gross|operating|net) (?:profit|income|margin|loss|sales|revenue)$|^ebit(?:da)?$|毛利|利润/, "mention", true],
];

/** Rules out most cells at little cost. */
const anyKeyword =
  /[计計总總均最中标全利계]|gross|operating|net |ebit|total|sum|gesamt|итого|all|av[eg]|me[ad]|m[ai][xn]|count|std|which|world|nation|combi/i;

export function labelOf({ cells }: Row): Label | undefined {
  if (!cells.some((cell) => typeof cell === "string" && anyKeyword.test(cell))) return undefined;
  const words = cells
    .filter((cell) => kindOf(cell) === "word")
    .slice(0, 4)
    .map((cell) =>
      excerpt(cell)
        .normalize("NFKC")
        .toLowerCase()
        .replace(/(?<=\p{sc=Han})\s+|(?<=.)\s*\(.*\):?$|[\s:*]+$/gu, ""),
    );
  const found = patterns.find(([pattern]) => words.some((word) => pattern.test(word)));
  return found && { kind: found[1], couldBeName: found[2] };
}
