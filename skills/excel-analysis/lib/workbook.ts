import { posix } from "node:path";
import { format, isDateFormat } from "numfmt";
import type { Archive } from "./archive.ts";
import { checkSize } from "./limits.ts";
import type { Cell } from "./sheet.ts";
import { standardUnit } from "./values.ts";

export interface Workbook {
  sheets: { name: string; part: string; isHidden: boolean }[];
  strings: string[];
  /** Its writer asks Excel to calculate it on opening, so stored results may be placeholders. */
  wantsCalculation: boolean;
  /** A stored number as its style shows it: a date, hours, a zero-padded code, or itself. */
  show(value: number, style: number): Cell;
  /** The currency or other unit that a style shows beside a number. */
  unitOf(style: number): string | undefined;
}

// The East Asian editions of Excel add 27–36 and 50–58.
const isBuiltInDate = (id: number): boolean =>
  (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 45 && id <= 47) || (id >= 50 && id <= 58);

async function readRelations(archive: Archive, owner: string): Promise<{ id: string; type: string; part: string }[]> {
  const folder = posix.dirname(owner);
  const relations: { id: string; type: string; part: string }[] = [];
  await archive.scan(posix.join(folder, "_rels", `${posix.basename(owner)}.rels`), {
    open(tag, attributes) {
      if (tag !== "Relationship") return;
      const { Id = "", Type = "", Target = "" } = attributes();
      relations.push({ id: Id, type: posix.basename(Type), part: posix.resolve("/", folder, Target).slice(1) });
    },
  });
  return relations;
}

async function readStrings(archive: Archive, part: string): Promise<string[]> {
  const strings: string[] = [];
  let current = "";
  let isText = false;
  let isPhonetic = false;
  await archive.scan(part, {
    open(tag) {
      isText = tag === "t";
      isPhonetic ||= tag === "rPh";
    },
    text(text) {
      if (isText && !isPhonetic) current += text;
    },
    close(tag) {
      isText = false;
      if (tag === "rPh") isPhonetic = false;
      if (tag !== "si") return;
      checkSize(0, 0, strings.push(current));
      current = "";
    },
  });
  return strings;
}

interface Style {
  /** A number is the width of a zero-padded code. */
  kind?: "date" | "duration" | number;
  unit?: string;
}

// These built-in formats show the currency of whichever computer opens the file.
const localCurrencyIds = [5, 6, 7, 8, 42, 44];

function unitOfFormat(code: string): string | undefined {
  const shown = format(code, 1, { throws: false }).normalize("NFKC");
  const unit = shown.replace(/E[-+]\d+|[\d\s.,()+\-!#?/▲△↑]/g, "");
  // A format that divides by thousands only abbreviates: the stored number is whole.
  const isAbbreviated = /[0#],+(?![,0#?])|[!\\]\.0/.test(code);
  return standardUnit(isAbbreviated ? unit.replace(/bn|[kmb千万亿]/i, "") : unit) || undefined;
}

async function readStyles(archive: Archive, part: string): Promise<Style[]> {
  const codes = new Map<number, string>();
  const ids: number[] = [];
  let section = "";
  await archive.scan(part, {
    open(tag, attributes, decode) {
      if (["numFmts", "cellStyleXfs", "cellXfs", "dxfs"].includes(tag)) section = tag;
      if (tag === "xf" && section === "cellXfs") ids.push(Number(attributes().numFmtId));
      if (tag === "numFmt" && section === "numFmts") {
        codes.set(Number(attributes().numFmtId), decode(attributes().formatCode ?? ""));
      }
    },
  });
  return ids.map((id) => {
    const code = codes.get(id);
    if (code === undefined ? id === 46 : /\[(?:h+|m+|s+)\]/i.test(code)) return { kind: "duration", unit: "h" };
    if (code === undefined ? isBuiltInDate(id) : isDateFormat(code)) return { kind: "date" };
    if (code) return /^0{3,30}$/.test(code) ? { kind: code.length } : { unit: unitOfFormat(code) };
    return { unit: id === 9 || id === 10 ? "%" : localCurrencyIds.includes(id) ? "¤" : undefined };
  });
}

export async function readWorkbook(archive: Archive): Promise<Workbook> {
  const main = (await readRelations(archive, "")).find(({ type }) => type === "officeDocument")?.part ?? "";
  if (!/workbook\d*\.xml$/i.test(main)) throw new Error("it is another kind of document, such as .xlsb or .docx");
  const relations = await readRelations(archive, main);
  const sheets: Workbook["sheets"] = [];
  let epochOffset = 0;
  let wantsCalculation = false;
  await archive.scan(main, {
    open(tag, attributes, decode) {
      const values = attributes();
      if (tag === "workbookPr" && /1|true/.test(values.date1904 ?? "")) epochOffset = 1462;
      if (tag === "calcPr") wantsCalculation = /1|true/.test(values.fullCalcOnLoad ?? "");
      if (tag !== "sheet") return;
      const id = Object.entries(values).find(([key]) => key.endsWith(":id"))?.[1];
      const part = relations.find((relation) => relation.id === id && relation.type === "worksheet")?.part;
      if (part) sheets.push({ name: decode(values.name ?? ""), part, isHidden: /hidden/i.test(values.state ?? "") });
    },
  });
  const partOf = (kind: string): string | undefined =>
    relations.find(({ type, part }) => type === kind && archive.has(part))?.part;
  const [stringsPart, stylesPart] = [partOf("sharedStrings"), partOf("styles")];
  const styles = stylesPart ? await readStyles(archive, stylesPart) : [];
  const days = new Map<number, string>();

  function show(value: number, style: number): Cell {
    const kind = styles[style]?.kind;
    if (kind === undefined) return value;
    // Excel stores elapsed time in days. It is read in hours, to the millisecond.
    if (kind === "duration") return Math.round(value * 86_400_000) / 3_600_000;
    if (kind !== "date") return Number.isInteger(value) && value >= 0 ? String(value).padStart(kind, "0") : value;
    if (value < 1) return format("hh:mm:ss", value);
    const day = Math.floor(value);
    if (!days.has(day)) days.set(day, format("yyyy-mm-dd", day + epochOffset));
    return value === day ? days.get(day) : `${days.get(day)} ${format("hh:mm:ss", value - day)}`;
  }
  return {
    sheets,
    strings: stringsPart ? await readStrings(archive, stringsPart) : [],
    wantsCalculation,
    show,
    unitOf: (style) => styles[style]?.unit,
  };
}
