// Reports, and merged cells saved as CSV, name a group only on its first row. Grouping by such a column as it stands
// would give each group the figures of one row.
import type { Column } from "./columns.ts";
import type { Cell, Row } from "./sheet.ts";
import type { Table } from "./table.ts";

/** A column of groups has at least this share of empty cells. With fewer, they are more likely just missing. */
const MIN_EMPTY_SHARE = 0.2;

/** A text column's cells in the rows of data, with the name of each group repeated on all of its rows. */
export function withGroupLabels({ index, name }: Column, table: Table, fillDown: boolean | undefined): Cell[] {
  const places = [...table.rows.keys()].filter((at) => table.isData[at]);
  const cells = places.map((at) => (table.rows[at] as Row).cells[index]);
  const isBeforeFigures = table.columns.some((other) => other.values && other.index > index);
  if (fillDown === false || !isBeforeFigures || !mayNameGroups(cells)) return cells;

  const followsSubtotal = (at: number): boolean => !table.isData[at - 1];
  const subtotalsAgree = places.every((at, position) => followsSubtotal(at) === (cells[position] !== undefined));
  if (!fillDown && !subtotalsAgree) {
    const line = table.rows[places[cells.indexOf(undefined)] as number]?.line;
    throw new Error(
      `"${name}" is empty on line ${line} and may name each group only on its first row. Ask the user, then set ` +
        `"fillDown" to true if an empty cell means the value above it, or to false if it means no value.`,
    );
  }
  table.report.assumed.push(`An empty cell in "${name}" has the value above it.`);
  let label: Cell;
  return cells.map((cell) => {
    label = cell ?? label;
    return label;
  });
}

/** A column that repeats a name on the same group's later rows does not leave them empty to mean that name. */
function mayNameGroups(cells: Cell[]): boolean {
  const labels = cells.filter((cell) => cell !== undefined);
  return (
    cells[0] !== undefined &&
    cells.length - labels.length >= cells.length * MIN_EMPTY_SHARE &&
    labels.every((label, at) => label !== labels[at - 1])
  );
}
