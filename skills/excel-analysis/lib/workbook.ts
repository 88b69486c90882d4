import { posix } from "node:path";
import { format, isDateFormat } from "numfmt";
import type { Archive } from "./archive.ts";
import { checkSize } from "./limits.ts";
import type { Cell } from "./sheet.ts";

export interface Workbook {
  sheets: { name: string; part: string; isHidden: boolean }[];
  strings: string[];
  /** Its writer asks Excel to calculate it on opening, so stored results may be placeholders. */
  wantsCalculation: boolean;
  /** A stored number as its style shows it: a date, a zero-padded code, or itself. */
  show(value: number, style: number): Cell;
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

/** For each style: "date", the width of a zero-padded code, or nothing. */
async function readStyles(archive: Archive, part: string): Promise<("date" | number | undefined)[]> {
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
    if (code === undefined ? isBuiltInDate(id) : isDateFormat(code)) return "date";
    return code && /^0{3,30}$/.test(code) ? code.length : undefined;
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
    const kind = styles[style];
    if (kind === undefined) return value;
    if (kind !== "date") return Number.isInteger(value) && value >= 0 ? String(value).padStart(kind, "0") : value;
    if (value < 1) return format("hh:mm:ss", value);
    const day = Math.floor(value);
    if (!days.has(day)) days.set(day, format("yyyy-mm-dd", day + epochOffset));
    return days.get(day);
  }
  return { sheets, strings: stringsPart ? await readStrings(archive, stringsPart) : [], wantsCalculation, show };
}
