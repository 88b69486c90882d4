import type { DecimalMark, Row } from "./sheet.ts";

export interface Example {
  line: number;
  value: string;
}

/** A column's first value that only one mark can read, and its first that the two marks read differently. */
export type Evidence = Partial<Record<DecimalMark | "either", Example>>;

interface Witness {
  name: string;
  evidence: Evidence;
  units: Set<string>;
}

export const exampleAt = (row: Row, column: number): Example => ({
  line: row.line,
  value: String(row.cells[column]).slice(0, 40),
});

export const cite = ({ line, value }: Example): string => `"${value}" on line ${line}`;

/** Settled by the column's own values, then by the other columns, then by the file's conventions. */
export function chooseMark(
  { name, evidence, units }: Witness,
  all: Witness[],
  delimiter: string | undefined,
  assumed: string[],
): DecimalMark {
  if (evidence["."] && evidence[","]) {
    throw new Error(
      `Column "${name}" is ambiguous: it mixes decimal marks, as in ${cite(evidence["."])} and ${cite(evidence[","])}. ` +
        'Correct the file, or set "decimal" to "." or "," to leave out the values written the other way.',
    );
  }
  if (evidence[","]) return ",";
  if (evidence["."] || !evidence.either) return ".";
  const { either } = evidence;
  const assume = (mark: DecimalMark, reason: string): DecimalMark => {
    assumed.push(
      `In "${name}", ${cite(either)} is read with "${mark}" as the decimal mark, as ${reason}. If not, set "decimal".`,
    );
    return mark;
  };
  const [mark, otherMark] = ([".", ","] as const).filter((each) => all.some((column) => column.evidence[each]));
  if (mark && !otherMark) return assume(mark, "other columns have it");
  if (!mark) {
    if (delimiter === "," && either.value.includes(".")) return assume(".", "commas separate the fields");
    if (all.some((column) => /\p{sc=Han}/u.test(column.name))) return assume(".", "the table is in Chinese");
    if (units.has("¥") || units.has("£")) return assume(".", "its currency is written that way");
  }
  throw new Error(
    `Column "${name}" is ambiguous: in ${cite(either)}, the separator could mark decimals or thousands. Ask the user, ` +
      'then set "decimal" to "." (1,234 is over a thousand, 1.234 is about one) or "," (the other way round).',
  );
}
