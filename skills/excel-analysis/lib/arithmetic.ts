import type { Statistic } from "./labels.ts";
import { describeNumbers } from "./statistics.ts";

/** The rows from `start` up to, but without, `end`. */
export interface Span {
  start: number;
  end: number;
}

/** A row has the sum of a span in at least one column. */
export interface Match extends Span {
  /** How unlikely that is by chance: n bits are about one in 2ⁿ. */
  bits: number;
  /** The most values that one of those sums has. */
  terms: number;
  /** How many other columns are neither a sum nor, as an average or a ratio would be, within the span's range. */
  conflicts: number;
  /** No sum needed an allowance for rounding. */
  isExact: boolean;
  /** The span was one of many that were tried, and ends at no boundary. */
  isArbitrary?: boolean;
}

interface Series {
  values: Float64Array;
  /** The greatest common divisor of the values. 100 + 200 = 300 is no more surprising than 1 + 2 = 3. */
  step: number;
  /** Running totals of the counted rows, and of how many of them have a value other than zero. */
  sums: Float64Array;
  terms: Uint32Array;
}

/** The size of the last decimal place, up to the sixth. */
function lastPlace(value: number): number {
  let scale = 1;
  while (scale < 1e6 && Math.abs(value * scale - Math.round(value * scale)) > 1e-6) scale *= 10;
  return 1 / scale;
}

/** An average in another column supports a match, but less than a sum, as ordinary values cluster around it. */
const MEAN_BITS = 4;

const isRounded = (shown: number, exact: number, step: number): boolean =>
  Math.abs(shown - exact) <= Math.min(lastPlace(shown), Math.max(step, 0.1)) * 0.501 || shown === Math.round(exact);

function commonStep(values: Float64Array): number {
  const sample = values.subarray(0, 1000).filter((value) => Boolean(value));
  const place = Math.min(1, ...sample.map(lastPlace));
  const divisor = (a: number, b: number): number => (b ? divisor(b, a % b) : a);
  const common = sample.reduce((found, value) => divisor(found, Math.round(Math.abs(value) / place)), 0) || 1;
  // An average among round amounts spoils the divisor, so the typical value's last digit counts too.
  const lastDigits = sample
    .map((value) => lastPlace(value) * 10 ** (/0*$/.exec(String(value))?.[0].length ?? 0))
    .sort();
  return Math.max(place * common, lastDigits[Math.floor(lastDigits.length / 4)] ?? 0);
}

function statisticOf(values: Float64Array, statistic: Statistic): number {
  const figures = describeNumbers(values);
  if (statistic !== "deviation") return figures[statistic] as number;
  const squares = values.reduce((sum, value) => sum + (value - (figures.mean as number)) ** 2, 0);
  return Math.sqrt(squares / (values.length - 1));
}

/** Compares the figures of one row with those of other rows. It knows nothing of labels. */
export class Arithmetic {
  readonly #series: Series[];
  #counted: Uint8Array = new Uint8Array();

  constructor(columns: Float64Array[]) {
    this.#series = columns.map((values) => ({
      values,
      step: commonStep(values),
      sums: new Float64Array(values.length + 1),
      terms: new Uint32Array(values.length + 1),
    }));
  }

  /** Sets which rows the sums are taken over. */
  count(counted: Uint8Array): void {
    this.#counted = counted;
    for (const { values, sums, terms } of this.#series) {
      for (let at = 0; at < values.length; at++) {
        const value = (counted[at] && values[at]) || 0;
        sums[at + 1] = (sums[at] as number) + value;
        terms[at + 1] = (terms[at] as number) + (value ? 1 : 0);
      }
    }
  }

  figureCount(row: number): number {
    return this.#series.filter(({ values }) => !Number.isNaN(values[row])).length;
  }

  /** A span may hold the row itself, which is then left out. */
  #total({ values, sums, terms }: Series, row: number, { start, end }: Span): { sum: number; terms: number } {
    const own = (row >= start && row < end && this.#counted[row] && values[row]) || 0;
    return {
      sum: (sums[end] as number) - (sums[start] as number) - own,
      terms: (terms[end] as number) - (terms[start] as number) - (own ? 1 : 0),
    };
  }

  /** No counted figure lies outside the span, other than the row's own. */
  coversAll(row: number, span: Span): boolean {
    const whole = { start: 0, end: this.#counted.length };
    return this.#series.every(
      (series) => this.#total(series, row, span).terms === this.#total(series, row, whole).terms,
    );
  }

  #values({ values }: Series, row: number, { start, end }: Span): Float64Array {
    return values
      .subarray(start, end)
      .filter((value, at) => start + at !== row && this.#counted[start + at] && !Number.isNaN(value));
  }

  /** With `mayBeRounded`, the figures may have been rounded after they were added, as in published statistics. */
  match(row: number, span: Span, mayBeRounded = false): Match | undefined {
    let [bits, mostTerms] = [0, 0];
    let isExact = true;
    const others: Series[] = [];
    for (const series of this.#series) {
      const value = series.values[row];
      if (!value) continue;
      const { sum, terms } = this.#total(series, row, span);
      const [size, error] = [Math.abs(value), Math.abs(value - sum)];
      const rounding = mayBeRounded ? Math.min(((terms + 1) * Math.min(series.step, 1)) / 2, size / 200) : 0;
      if (terms && error <= Math.max(rounding, size * 1e-9)) {
        bits += Math.log2(Math.max(1, size / (series.step + 2 * error)));
        isExact &&= error <= size * 1e-9;
        mostTerms = Math.max(mostTerms, terms);
      } else if (terms) others.push(series);
    }
    if (!mostTerms) return undefined;
    let conflicts = 0;
    for (const series of others) {
      const [own, values] = [series.values[row] as number, this.#values(series, row, span)];
      const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
      if (values.every((value) => value < own) || values.every((value) => value > own)) conflicts++;
      else if (values.some((value) => value !== own) && isRounded(own, mean, series.step)) {
        bits += Math.min(MEAN_BITS, Math.log2(Math.max(1, Math.abs(own) / series.step / 4)));
      }
    }
    return { ...span, bits, terms: mostTerms, conflicts, isExact };
  }

  /** Some figure is within a tenth of the span's sum, as a total is after a row was edited. */
  isNearSum(row: number, span: Span): boolean {
    return this.#series.some((series) => {
      const { sum, terms } = this.#total(series, row, span);
      const isNear = terms > 1 && Math.abs((series.values[row] as number) - sum) <= Math.abs(sum) / 10;
      return isNear && this.#exceedsIn(series, row, span, 1);
    });
  }

  #exceedsIn(series: Series, row: number, span: Span, factor: number): boolean {
    const [own, values] = [Math.abs(series.values[row] as number), this.#values(series, row, span)];
    return values.length > 0 && values.every((value) => Math.abs(value) * factor < own);
  }

  /** Some figure is more than `factor` times any in the span, as a sum of some of its rows may be. */
  exceeds(row: number, span: Span, factor = 1): boolean {
    return this.#series.some(
      (series) => this.#total(series, row, span).terms > 1 && this.#exceedsIn(series, row, span, factor),
    );
  }

  /** The row could be the span's sum in a column where some values are unknown, so that nothing can be checked. */
  mayBeSum(row: number, span: Span, column: Float64Array): boolean {
    const series = this.#series.find(({ values }) => values === column) as Series;
    const others = this.#series.filter((other) => other !== series && other.values[row]);
    const { sum, terms } = this.#total(series, row, span);
    if (!others.length) return terms > 1 && Math.abs(column[row] as number) > Math.abs(sum);
    // Had its other figures been sums, they would have shown it. So they must be averages, perhaps weighted ones.
    const isNearMean = (other: Series): boolean => {
      const total = this.#total(other, row, span);
      return !total.terms || Math.abs(((other.values[row] as number) * total.terms) / total.sum - 1) < 0.25;
    };
    return this.#exceedsIn(series, row, span, 1.25) && others.every(isNearMean);
  }

  /** How many of the row's figures are that statistic of the span, to the digits that they show. */
  countStatistics(row: number, span: Span, statistic: Statistic): number {
    return this.#series.filter((series) => {
      const [own, values] = [series.values[row] as number, this.#values(series, row, span)];
      return values.length > 1 && isRounded(own, statisticOf(values, statistic), series.step);
    }).length;
  }

  /**
   * Every way to split all of `order` into groups whose first row is the sum of the rest. This is how totals show
   * when nothing labels them. One total over the whole table is the case of a single group.
   */
  *groupings(order: number[]): Generator<Map<number, Match>> {
    for (const { values } of this.#series) {
      const spans = new Map<number, Span>();
      let head: number | undefined;
      let sum = 0;
      for (const row of order) {
        const value = values[row];
        if (!value) continue;
        if (head === undefined) {
          [head, sum] = [row, 0];
          continue;
        }
        sum += value;
        if (Math.abs(sum - (values[head] as number)) > Math.abs(sum) * 1e-9) continue;
        spans.set(head, { start: Math.min(head, row), end: Math.max(head, row) + 1 });
        head = undefined;
      }
      if (head !== undefined) continue;
      const groups = new Map<number, Match>();
      for (const [row, span] of spans) {
        const match = this.match(row, span);
        if (match) groups.set(row, match);
      }
      if (groups.size) yield groups;
    }
  }
}
