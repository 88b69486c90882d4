import type { Column } from "./columns.ts";
import { excerpt, type Report, type Row, skip } from "./sheet.ts";
import { kindOf } from "./values.ts";

const sumWords =
  "[合总小累共總][计計]|总和|汇总|总额|(?:grand ?|sub-? ?)?totals?|sum|summe|gesamt|gesamtsumme|totale?|итого";
const exactSum = new RegExp(`^(?:${sumWords})(?:\\(.*\\))?:?$`, "i");
const looseSum = /[合总小共總][计計]|汇总|总和|\b(?:(?:sub)?totals?|sum|overall|all)\b|^(?:全部|全国|全年)$/i;
const meanWords = /^(?:平均[值数分]?|均值|average|avg|mean):?$/i;
const statisticWords =
  /^(?:最[大小高低][值分]?|中位数|计数|标准差|max(?:imum)?|min(?:imum)?|median|count|std(?:ev)?):?$/i;
const hint = /[计計总總均最中标全]|total|su[mb]|gesamt|итого|all|av[eg]|me[ad]|m[ai][xn]|count|std/i;

/** "total" can mean nothing else. The rest can also be data, like the company Total or the grade Average. */
type Label = "total" | "maybe total" | "mean" | "statistic";

export function totalLabel({ cells }: Row): Label | undefined {
  if (!cells.some((cell) => typeof cell === "string" && hint.test(cell))) return undefined;
  const words = cells
    .filter((cell) => kindOf(cell) === "word")
    .map((cell) =>
      excerpt(cell)
        .normalize("NFKC")
        .replace(/(?<=\p{sc=Han})\s+/gu, ""),
    );
  const [first = ""] = words;
  if (exactSum.test(first) && (words.length === 1 || !/^(?:total|sum)$/i.test(first))) return "total";
  if (words.slice(0, 3).some((word) => /^(?:[合总小]计|sub-?total):?$/i.test(word))) return "total";
  if (words.slice(0, 3).some((word) => word.length < 40 && looseSum.test(word))) return "maybe total";
  if (words.length > 1) return undefined;
  return meanWords.test(first) ? "mean" : statisticWords.test(first) ? "statistic" : undefined;
}

/** Sums of one column: of all the kept rows so far, of those since the last summary row, and of every plain row. */
interface Tally {
  values: Float64Array;
  sum: number;
  count: number;
  section: number;
  plain: number;
}

const isNear = (a: number, b: number): boolean => Math.abs(a - b) <= Math.max(0.0051, Math.abs(b) * 1e-9);

/** Which rows are data (1), and which sum up other rows (0). */
export function findDataRows(rows: Row[], labels: Map<Row, Label>, columns: Column[], report: Report): Uint8Array {
  const isData = new Uint8Array(rows.length).fill(1);
  const isPlain = rows.map((row) => !labels.has(row) && !row.hasSummaryFormula);
  const tallies: Tally[] = columns.flatMap(({ values }) => {
    const plain = values?.reduce((sum, value, at) => (isPlain[at] && value ? sum + value : sum), 0) ?? 0;
    return values ? [{ values, sum: 0, count: 0, section: 0, plain }] : [];
  });
  const keys = columns.filter(({ type }) => type !== "number" && type !== "empty");
  // A formula in most rows is a running figure, not a summary.
  const formulasSummarise = rows.filter((row) => row.hasSummaryFormula).length * 2 <= rows.length;
  const lastPlain = isPlain.lastIndexOf(true);
  let kept = 0;

  function reasonToSkip(row: Row, at: number): string | undefined {
    const label = labels.get(row);
    const figures = tallies.filter(({ values }) => values[at]);
    const sums = figures.filter(({ values, sum, section, plain }) =>
      [sum, section, ...(label ? [plain] : [])].some((total) => isNear(values[at] as number, total)),
    ).length;
    const where = `Line ${row.line} (${excerpt(row.cells.filter((cell) => cell !== undefined).join(" | "))})`;
    if (label === "total") {
      if (figures.length && !sums)
        report.warnings.push(`${where} is left out as a total, but the rows do not add up to it.`);
      return "totals row";
    }
    if (row.hasSummaryFormula && formulasSummarise) return "totals row";
    if (label === "maybe total") {
      if (sums && sums * 2 >= figures.length) return "totals row";
      if (at > lastPlain && figures.length)
        report.warnings.push(`${where} may be a total, but is counted as data: the rows do not add up to it.`);
    } else if (label) {
      const isMean = figures.some(({ values, sum, count }) => Math.abs((values[at] as number) - sum / count) <= 0.051);
      if (at > lastPlain && ((label === "mean" && isMean) || isData[at - 1] === 0)) return "summary row";
      if (at > lastPlain) report.warnings.push(`${where} may be a summary, but is counted as data.`);
    } else if (kept > 1 && sums && sums * 2 >= figures.length) {
      const lacksKeys = keys.length > 0 && keys.every(({ index }) => row.cells[index] === undefined);
      if (lacksKeys) return "totals row with no label";
      if (kept > 2)
        report.warnings.push(
          `${where} equals the sum of the rows above, but is counted as data. If it is a total, leave it out with "range".`,
        );
    }
    return undefined;
  }

  rows.forEach((row, at) => {
    const reason = !isPlain[at] || at === lastPlain ? reasonToSkip(row, at) : undefined;
    if (reason) {
      isData[at] = 0;
      skip(report, row, reason);
    } else kept++;
    for (const tally of tallies) {
      const value = tally.values[at] as number;
      if (reason) tally.section = 0;
      else if (!Number.isNaN(value)) {
        tally.sum += value;
        tally.section += value;
        tally.count++;
      }
    }
  });
  return isData;
}
