// Tells data from the rows that sum it up. A label, a missing label or a formula only makes a row a candidate. The less
// it suggests, the stronger the arithmetic must be. Where the two disagree, the row is "unsure" and figures are withheld.
import { Arithmetic, type Match, type Span } from "./arithmetic.ts";
import type { Column } from "./columns.ts";
import type { Label, Statistic } from "./labels.ts";
import { quote, type Report, type Row, skip, uncalculated } from "./sheet.ts";
import { kindOf } from "./values.ts";

/** "unnamed" has none of the table's text cells, "sparse" lacks some, and "plain" looks like any other row. */
type Hint = Label["kind"] | "unnamed" | "sparse" | "plain";

/** The bits of evidence that make a row a total, and those that put it in doubt. */
const NEEDED_BITS: Partial<Record<Hint, { total: number; doubt: number }>> = {
  mention: { total: 8, doubt: 2 },
  unnamed: { total: 4, doubt: 0 },
  sparse: { total: 8, doubt: 2 },
  plain: { total: 20, doubt: 5 },
};
/** What a match loses for a column that contradicts it, and for a span that ends at no boundary. */
const PENALTY_BITS = 4;
/** In a longer table, rows with no hint are checked only as a grouping of the whole table. */
const MAX_ROWS_SEARCHED = 1000;
/** What a grouping of the whole table needs, when no label supports it. */
const GROUPING_BITS = 13;
/** What a label such as "All departments" gains by adding up the whole table. */
const WHOLE_TABLE_BITS = 6;
const MAX_NESTING = 5;

const isStatistic = (hint: Hint): hint is Statistic => hint !== "total" && hint !== "part" && !NEEDED_BITS[hint];
const strength = ({ bits, conflicts, isArbitrary }: Match): number =>
  bits - (conflicts + (isArbitrary ? 1 : 0)) * PENALTY_BITS;

class TotalsFinder {
  /** Why each row is left out. */
  readonly skipped = new Map<number, string>();
  /** Why each row could be either. */
  readonly unsure = new Map<number, string>();
  readonly #arithmetic: Arithmetic;
  readonly #hints: Hint[];
  /** The rows that have a hint, in order. Groups begin and end at them. */
  readonly #candidates: number[];
  /** Rows that the caller says are data. */
  readonly #confirmed: Uint8Array;
  /** Rows that a total needs in order to add up, which removes any doubt that they are data. */
  readonly #included = new Set<number>();
  /** The numeric columns that also hold values which could not be read. */
  readonly #incomplete: Float64Array[];
  readonly #keys: number[];
  #counted: Uint8Array = new Uint8Array();

  constructor(
    readonly rows: Row[],
    readonly labels: Map<Row, Label>,
    columns: Column[],
    readonly report: Report,
    lines: ChosenLines,
  ) {
    this.#arithmetic = new Arithmetic(columns.flatMap(({ values }) => values ?? []));
    this.#keys = columns
      .filter(({ values, index }) => !values && rows.filter(({ cells }) => cells[index]).length * 2 > rows.length)
      .map(({ index }) => index);
    // With no text column, the first one names the rows, as years do.
    if (!this.#keys.length && columns[1]) this.#keys = columns.slice(0, 1).map(({ index }) => index);
    this.#incomplete = columns.flatMap(({ values, index }) =>
      values?.some((value, at) => Number.isNaN(value) && kindOf(rows[at]?.cells[index]) === "word") ? values : [],
    );
    this.#confirmed = Uint8Array.from(rows, ({ line }) => Number(lines.count.has(line)));
    this.#hints = rows.map((row, at) => (this.#confirmed[at] ? "plain" : this.#hintOf(row)));
    this.#candidates = [...rows.keys()].filter((at) => this.#hints[at] !== "plain");
    // A formula in most rows is a running figure, not a summary.
    const trustsFormulas = rows.filter((row) => row.summaryFormula).length * 3 <= rows.length * 2;
    rows.forEach((row, at) => {
      if (lines.skip.has(row.line)) this.skipped.set(at, "in skipLines");
      else if (row.summaryFormula && trustsFormulas && !this.#confirmed[at]) this.#judgeFormulas(row, at);
    });
  }

  #missingKeys({ cells }: Row): number {
    return this.#keys.filter((index) => cells[index] === undefined).length;
  }

  #hintOf(row: Row): Hint {
    const [label, missing] = [this.labels.get(row), this.#missingKeys(row)];
    // In a row that is otherwise filled in like the rest, "Total" or "All" is as likely to be a value.
    if (label?.kind === "total" && label.couldBeName && !missing && this.#keys.length > 1) return "mention";
    if (label) return label.kind;
    if (!missing) return "plain";
    return missing === this.#keys.length ? "unnamed" : "sparse";
  }

  /** A formula is arithmetic already, but one among typed figures only fills in a cell. */
  #judgeFormulas(row: Row, at: number): void {
    const figures = this.#arithmetic.figureCount(at) + row.cells.filter((cell) => cell === uncalculated).length;
    const isAllFormulas = (row.formulas ?? 0) >= figures;
    if (isAllFormulas && (row.summaryFormula === "sum" || this.#hints[at] !== "plain")) {
      this.skipped.set(at, "totals row");
    } else if (isAllFormulas && at === this.rows.length - 1) this.unsure.set(at, "averages the rows above");
  }

  find(): void {
    // Rows that are named like totals stay out of the sums at first. Those that might be data join if they fail.
    for (const countsNames of [false, true]) {
      for (let level = 0; level < MAX_NESTING; level++) {
        const before = this.skipped.size;
        this.#recount(countsNames);
        this.#checkCandidates();
        if (countsNames && this.skipped.size === before) this.#checkPlainRows();
        if (this.skipped.size === before) break;
      }
    }
    this.#judgeRemaining();
    this.#doubtUncheckable();
    for (const at of this.unsure.keys()) if (!this.#isOpen(at) || this.#included.has(at)) this.unsure.delete(at);
  }

  #isOpen(at: number): boolean {
    return !this.skipped.has(at) && !this.#confirmed[at];
  }

  #recount(countsNames: boolean): void {
    this.#counted = new Uint8Array(this.rows.length).fill(1);
    for (const at of this.#candidates) {
      const label = this.labels.get(this.rows[at] as Row);
      if (label && this.#hints[at] !== "mention" && !(countsNames && label.couldBeName)) this.#counted[at] = 0;
    }
    for (const at of this.skipped.keys()) this.#counted[at] = 0;
    this.#arithmetic.count(this.#counted);
  }

  /** The spans from a candidate to each of the `reach` nearest others, above and below, and to the table's ends. */
  #boundedSpans(position: number, reach: number): Span[] {
    const [at, end] = [this.#candidates[position] as number, this.rows.length];
    const spans: Span[] = [];
    for (let step = 1; step <= Math.min(reach, this.#candidates.length); step++) {
      const [above, below] = [this.#candidates[position - step], this.#candidates[position + step]];
      if (above !== undefined) spans.push({ start: above + 1, end: at });
      if (below !== undefined) spans.push({ start: at + 1, end: below });
    }
    return [...spans, { start: 0, end: at }, { start: at + 1, end }, { start: 0, end }];
  }

  /** The best match with two to forty neighbouring rows, wherever they end. */
  #matchNearby(at: number): Match | undefined {
    const spans: Span[] = [];
    for (let length = 2; length <= 40; length++) {
      if (at >= length) spans.push({ start: at - length, end: at });
      if (at + length < this.rows.length) spans.push({ start: at + 1, end: at + 1 + length });
    }
    const match = this.#bestMatch(at, spans);
    return match && { ...match, isArbitrary: true };
  }

  #bestMatch(at: number, spans: Span[], isNamed = false): Match | undefined {
    let best: Match | undefined;
    for (const span of spans) {
      const match = this.#arithmetic.match(at, span, isNamed);
      // Equalling one other row is common among data, so it counts only for a named row, and in every column.
      if (!match || (match.terms < 2 && (!isNamed || match.conflicts))) continue;
      if (!best || strength(match) > strength(best)) best = match;
    }
    return best;
  }

  #checkCandidates(): void {
    const isSmall = this.rows.length <= MAX_ROWS_SEARCHED;
    const tried = new Map<Hint, number>();
    const found = new Map<Hint, Map<number, Match>>();
    this.#candidates.forEach((at, position) => {
      const hint = this.#hints[at] as Hint;
      if (hint === "part" || !this.#arithmetic.figureCount(at)) return;
      tried.set(hint, (tried.get(hint) ?? 0) + 1);
      if (!this.#isOpen(at)) return;
      if (isStatistic(hint)) {
        this.#checkStatistic(position, hint);
        return;
      }
      const isNamed = hint === "total" || hint === "mention";
      let match = this.#bestMatch(at, this.#boundedSpans(position, isSmall && hint !== "total" ? 8 : 1), isNamed);
      if (hint === "total") match ??= this.#bestMatch(at, this.#boundedSpans(position, 200), true);
      if (isSmall || hint === "total") match ??= this.#matchNearby(at);
      if (match) found.set(hint, (found.get(hint) ?? new Map()).set(at, match));
      else if (hint === "total") this.#checkStatistic(position, "mean");
    });
    for (const [hint, matches] of found) {
      // Among many candidates some add up by chance, so a match is worth less unless most of its like add up too.
      const share = matches.size / (tried.get(hint) as number);
      const chance =
        share > 0.5 ? -Math.min(2, Math.log2(matches.size)) : Math.log2(tried.get(hint) as number) + PENALTY_BITS / 2;
      for (const [at, match] of matches) this.#weigh(at, match, hint, chance);
    }
  }

  #weigh(at: number, match: Match, hint: Hint, chance: number): void {
    const row = this.rows[at] as Row;
    const label = this.labels.get(row);
    const isWhole = this.#arithmetic.coversAll(at, match);
    const bits = strength(match) - chance + (isWhole && hint === "mention" ? WHOLE_TABLE_BITS : 0);
    const ownBits = Math.min(bits, strength(match));
    const needed = NEEDED_BITS[hint];
    let isTotal = bits >= (needed?.total ?? 0);
    if (hint === "total")
      isTotal = !label?.couldBeName || isWhole || this.#missingKeys(row) > 0 || ownBits >= (match.terms > 1 ? 3 : 8);
    else if (hint === "unnamed") isTotal ||= isWhole && !match.conflicts;
    else if (hint === "mention") isTotal &&= !match.isArbitrary;
    if (!isTotal) {
      if (!needed || bits >= needed.doubt) this.unsure.set(at, "equals the sum of other rows, perhaps by chance");
      return;
    }
    this.skipped.set(at, label ? "totals row" : "totals row with no label");
    if (match.conflicts) this.report.warnings.push(`${quote(row)} is a total, but not all of its figures add up.`);
    if (strength(match) < 2 * PENALTY_BITS || !match.isExact) return;
    // A subtotal at the end of the span may be standing in for its rows, which lie just outside.
    const isOutside = (row: number): boolean => row !== at && this.#counted[row] === 1 && !this.skipped.has(row);
    const mayStandIn = (row: number): boolean =>
      (row === match.start && isOutside(row - 1)) || (row === match.end - 1 && isOutside(row + 1));
    // The sum would not hold without the rows that it counted, or with those that it left out.
    for (let other = match.start; other < match.end; other++) {
      if (this.#hints[other] === "part") this.skipped.set(other, "part of another row");
      else if (this.#counted[other] && !mayStandIn(other) && (isWhole || this.labels.has(this.rows[other] as Row)))
        this.#included.add(other);
    }
  }

  /** The nearest group of rows above a candidate, past any other candidates that stand right before it. */
  #groupAbove(position: number): Span {
    let first = position;
    while (position - first < 8 && this.#candidates[first - 1] === (this.#candidates[first] as number) - 1) first--;
    return { start: (this.#candidates[first - 1] ?? -1) + 1, end: this.#candidates[first] as number };
  }

  /** Only other candidates, and few of them, stand between it and the first or the last row. */
  #isAtEdge(position: number): boolean {
    const [at, later] = [this.#candidates[position] as number, this.#candidates.length - position];
    return (at === position && at < 3) || (this.rows.length - at === later && later < 10);
  }

  #checkStatistic(position: number, statistic: Statistic): void {
    const at = this.#candidates[position] as number;
    const row = this.rows[at] as Row;
    const isAtEdge = this.#isAtEdge(position);
    const spans = [this.#groupAbove(position), ...(isAtEdge ? [{ start: 0, end: this.rows.length }] : [])];
    const matches = Math.max(...spans.map((span) => this.#arithmetic.countStatistics(at, span, statistic)));
    if (matches < this.#arithmetic.figureCount(at)) return;
    const isSetApart = this.skipped.has(at - 1) || this.#missingKeys(row) > 0 || !this.labels.get(row)?.couldBeName;
    if (isSetApart || (isAtEdge && (statistic === "mean" || matches > 1))) this.skipped.set(at, "summary row");
    else if (isAtEdge || this.rows.length <= MAX_ROWS_SEARCHED)
      this.unsure.set(at, `is the ${statistic} of other rows`);
  }

  #checkPlainRows(): void {
    const counted = [...this.rows.keys()].filter((at) => this.#counted[at]);
    const upward = counted.toReversed();
    const before = this.skipped.size;
    // Leaving out the first row finds the groups under a grand total, which the next round then finds.
    for (const order of [upward, counted, upward.slice(1), counted.slice(1)]) {
      for (const groups of this.#arithmetic.groupings(order)) {
        this.#weighGrouping(groups, order.length === counted.length);
        if (this.skipped.size > before) return;
      }
    }
    if (this.rows.length > MAX_ROWS_SEARCHED) return;
    for (const at of counted) {
      if (this.#hints[at] !== "plain" || !this.#isOpen(at)) continue;
      const match = this.#bestMatch(at, [{ start: 0, end: this.rows.length }]) ?? this.#matchNearby(at);
      if (match) this.#weigh(at, match, "plain", Math.log2(counted.length) + (match.isArbitrary ? 0 : PENALTY_BITS));
    }
  }

  #weighGrouping(groups: Map<number, Match>, isWhole: boolean): void {
    const sums = [...groups.values()].filter(({ terms }) => terms > 1);
    if (!sums.length || [...groups.keys()].some((at) => this.#confirmed[at])) return;
    // A pattern that repeats, such as 1, 2, 3, 1, 2, 3, is evidence only once.
    const bits = [...new Set(sums.map(strength))].reduce((sum, each) => sum + each - 1, isWhole ? 1 : -2);
    const isTotal = bits >= GROUPING_BITS;
    const isSingle = isWhole && groups.size === 1;
    if (isTotal) {
      const lines = [...groups.keys()].slice(0, 20).map((at) => this.rows[at]?.line);
      this.report.warnings.push(
        `Line(s) ${lines} add up the others, and are left out. If they are data, set "countLines".`,
      );
    }
    for (const at of groups.keys()) {
      if (isTotal) this.skipped.set(at, "equals the sum of other rows");
      else if (bits >= (isSingle ? 2.5 : 4)) this.unsure.set(at, "equals the sum of other rows, perhaps by chance");
      else if (isSingle) {
        const note = `${quote(this.rows[at] as Row)} is counted: that it equals the sum of the others looks like chance.`;
        if (!this.report.assumed.includes(note)) this.report.assumed.push(note);
      }
    }
  }

  #doubtUncheckable(): void {
    const whole = { start: 0, end: this.rows.length };
    if ([...this.#included].some((at) => this.#hints[at] === "plain")) return;
    for (const at of [0, this.rows.length - 1]) {
      if (this.#incomplete.some((column) => this.#arithmetic.mayBeSum(at, whole, column))) {
        this.unsure.set(at, "may be a total, which values that are not numbers keep from being checked");
      }
    }
  }

  /** `hasPeers` says that other rows with the same hint proved to be totals. */
  #mayBeStaleTotal(position: number, hint: Hint, hasPeers: boolean): boolean {
    const at = this.#candidates[position] as number;
    const arithmetic = this.#arithmetic;
    const whole = { start: 0, end: this.rows.length };
    const above = this.#groupAbove(position);
    const below = { start: at + 1, end: this.#candidates[position + 1] ?? whole.end };
    const isOnlyName = hint === "total" && this.#keys.length < 2;
    if (this.#isAtEdge(position)) {
      if (isOnlyName || arithmetic.exceeds(at, whole, hint === "unnamed" ? 1 : 1.3)) return true;
      if (arithmetic.isNearSum(at, whole)) return true;
      if (hint === "unnamed" && arithmetic.countStatistics(at, whole, "mean")) return true;
    }
    if (hasPeers && this.#incomplete.length) return true;
    if (hasPeers && hint !== "mention") {
      return arithmetic.exceeds(at, above) || arithmetic.exceeds(at, below) || arithmetic.isNearSum(at, above);
    }
    // Among many candidates, some are near a sum by chance.
    if (!hasPeers && this.#candidates.length > 8) return false;
    return arithmetic.isNearSum(at, above) || (isOnlyName && arithmetic.exceeds(at, above));
  }

  /** A candidate that does not add up is data only if it could not be a total that is out of date or partial. */
  #judgeRemaining(): void {
    const proven = new Set([...this.skipped.keys()].map((at) => this.#hints[at]));
    this.#candidates.forEach((at, position) => {
      if (!this.#isOpen(at) || this.unsure.has(at)) return;
      const [row, hint] = [this.rows[at] as Row, this.#hints[at] as Hint];
      const label = this.labels.get(row);
      if (!this.#arithmetic.figureCount(at)) {
        if (label && !label.couldBeName) this.skipped.set(at, "no figures");
        return;
      }
      const isAtEdge = this.#isAtEdge(position);
      const isSetApart = this.#missingKeys(row) > 0 || (isAtEdge && this.skipped.has(at - 1));
      let isPossible = label !== undefined && (!label.couldBeName || isSetApart);
      if (isStatistic(hint)) isPossible ||= hint === "mean" && isAtEdge && this.#keys.length < 2 && at > 0;
      else isPossible ||= this.#mayBeStaleTotal(position, hint, proven.has(hint));
      if (hint === "part") this.unsure.set(at, "looks like a part of another row");
      else if (isPossible) this.unsure.set(at, "looks like a summary, but the rows do not add up to it");
      else if (label && hint !== "mention")
        this.report.assumed.push(`${quote(row)} sums up no rows, so it is counted.`);
    });
  }
}

/** The lines that the caller has settled. */
export interface ChosenLines {
  skip: Set<number>;
  count: Set<number>;
}

export interface DataRows {
  /** 1 for each row that is data, or may be. */
  isData: Uint8Array;
  /** The rows that could be data or totals, and how to settle them. */
  doubt?: { rows: number[]; reason: string };
}

export function findDataRows(
  rows: Row[],
  labels: Map<Row, Label>,
  columns: Column[],
  lines: ChosenLines,
  report: Report,
): DataRows {
  const finder = new TotalsFinder(rows, labels, columns, report, lines);
  finder.find();
  const isData = new Uint8Array(rows.length).fill(1);
  for (const [at, reason] of finder.skipped) {
    isData[at] = 0;
    skip(report, rows[at] as Row, reason);
  }
  const unsure = [...finder.unsure].sort(([a], [b]) => a - b);
  if (!unsure.length) return { isData };
  const examples = unsure.slice(0, 3).map(([at, why]) => `${quote(rows[at] as Row)} ${why}.`);
  const list = unsure.slice(0, 200).map(([at]) => rows[at]?.line);
  const reason =
    `${examples.join(" ")} Ask the user, then set "skipLines" to "${list}" to leave out, ` +
    `or "countLines" to "${list}" to count as data.`;
  return { isData, doubt: { rows: unsure.map(([at]) => at), reason } };
}
