export const megabyte = 1024 * 1024;

export const limits = {
  fileBytes: 100 * megabyte,
  unpackedBytes: 600 * megabyte,
  /** Between two XML tags. Excel's longest cell has 32,767 characters. */
  tokenLength: megabyte,
  packingRatio: 200,
  zipEntries: 10_000,
  rows: 1_048_576,
  columns: 1000,
  cells: 12_000_000,
  query: { seconds: 20, megabytes: 1024, rows: 200, characters: 50_000 },
};

export class LimitError extends Error {
  constructor(limit: number, what: string) {
    super(
      `The file is past the limit of ${limit.toLocaleString("en")} ${what}. Split it, or keep only what is needed.`,
    );
  }
}

export function checkSize(rows: number, columns: number, cells: number): void {
  if (rows > limits.rows) throw new LimitError(limits.rows, "rows");
  if (columns > limits.columns) throw new LimitError(limits.columns, "columns");
  if (cells > limits.cells) throw new LimitError(limits.cells, "cells");
}
