/** Adds amounts as whole numbers of their last decimal place, so that 0.1 + 0.2 is 0.3. */
function sumOf(values: Float64Array): number {
  for (let places = 0; places <= 8; places++) {
    const scale = 10 ** places;
    if (values.every((value) => Math.abs(value * scale) < 2 ** 53 && Math.round(value * scale) / scale === value)) {
      return Number(`${values.reduce((sum, value) => sum + BigInt(Math.round(value * scale)), 0n)}e-${places}`);
    }
  }
  // Neumaier's summation carries what each addition rounds away.
  let [sum, lost] = [0, 0];
  for (const value of values) {
    const next = sum + value;
    lost += Math.abs(sum) >= Math.abs(value) ? sum - next + value : value - next + sum;
    sum = next;
  }
  return tidy(sum + lost);
}

/** Excel's 15 significant digits. */
const tidy = (value: number): number => (Number.isInteger(value) ? value : Number(value.toPrecision(15)));

/** Linear interpolation, as in Excel's QUARTILE.INC and pandas. */
function quantile(sorted: Float64Array, share: number): number {
  const position = (sorted.length - 1) * share;
  const [low, high] = [sorted[Math.floor(position)] as number, sorted[Math.ceil(position)] as number];
  return tidy(low + (high - low) * (position % 1));
}

export function describeNumbers(values: Float64Array): Record<string, number> {
  const sorted = values.toSorted();
  const sum = sumOf(sorted);
  return {
    count: sorted.length,
    sum,
    mean: tidy(sum / sorted.length),
    min: quantile(sorted, 0),
    q1: quantile(sorted, 0.25),
    median: quantile(sorted, 0.5),
    q3: quantile(sorted, 0.75),
    max: quantile(sorted, 1),
  };
}
