import { isUtf8 } from "node:buffer";
import iconv from "iconv-lite";
import Papa from "papaparse";
import { checkSize } from "./limits.ts";
import type { Cell, Report, Row, Sheet } from "./sheet.ts";
import { readNumber } from "./values.ts";

/** Refused in the text, so it splits nothing. */
const noDelimiter = "\0";

// Statistical detectors misjudge tables, which are mostly digits, so this goes by what Excel saves.
function likelyEncoding(bytes: Buffer): string {
  if ((bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] && bytes[1] === 0)) return "utf-16le";
  if ((bytes[0] === 0xfe && bytes[1] === 0xff) || (bytes[0] === 0 && bytes[1])) return "utf-16be";
  if (isUtf8(bytes)) return "utf-8";
  const hasDoubleBytes = /[\xa1-\xfe]{2}/.test(bytes.toString("latin1"));
  return hasDoubleBytes && !iconv.decode(bytes, "gb18030").includes("\ufffd") ? "gb18030" : "windows-1252";
}

function decode(bytes: Buffer, requested: string | undefined, report: Report): string {
  const encoding = requested || likelyEncoding(bytes);
  if (!iconv.encodingExists(encoding)) throw new Error(`"${requested}" is no known encoding. Try "gbk" or "big5".`);
  const text = iconv.decode(bytes, encoding);
  if (text.includes("\0")) {
    const line = text.slice(0, text.indexOf("\0")).split("\n").length;
    throw new Error(
      `The file is neither xlsx nor CSV: line ${line} has a NUL character. If Excel opens it, save it from there as .xlsx.`,
    );
  }
  if (/^\s*(?:%PDF|<[?!a-z][^,;\n]*>\s*<|\[\s*\{|\{\s*")/i.test(text.slice(0, 1000))) {
    throw new Error("The file is neither xlsx nor CSV. If Excel opens it, save it from there as .xlsx.");
  }
  if (!requested && !encoding.startsWith("utf")) {
    report.assumed.push(`The encoding is ${encoding}. If names look garbled, set "encoding".`);
  }
  return text;
}

/** Drops the space in `a, "b"`, which would make the quotation marks part of the value. */
function tighten(text: string, delimiter: string): string {
  if (!text.includes(`${delimiter} "`)) return text;
  return text.replace(new RegExp(`(^|[\\${delimiter}]) *((?:"[^"]*")+)`, "gm"), "$1$2");
}

function findDelimiter(text: string): string {
  const sample = text.slice(0, 65_536);
  const linesSplitBy = (delimiter: string): string[][] =>
    Papa.parse<string[]>(tighten(sample, delimiter), { delimiter, newline: "\n", preview: 200, skipEmptyLines: true })
      .data;
  const lines = linesSplitBy(",");
  const withComma = lines.filter((cells) => cells.length > 1);
  const [rival] = ["\t", ";", "|", "，"]
    .map((delimiter) => ({ delimiter, split: linesSplitBy(delimiter).filter((cells) => cells.length > 1) }))
    .sort((a, b) => b.split.length - a.split.length);
  // Commas also occur in numbers and titles, so another mark wins a tie, or when the header has only that mark.
  if (rival && rival.split.length > 1 && rival.split.length * 3 > lines.length) {
    const ownsHeader = rival.split.length * 2 > lines.length && !rival.split[0]?.join("").includes(",");
    if (ownsHeader || rival.split.length >= withComma.length) return rival.delimiter;
  }
  const isOneColumn = lines[0]?.length === 1 && withComma.every((cells) => readNumber(cells.join(",")));
  return isOneColumn ? noDelimiter : withComma.length || !rival?.split.length ? "," : rival.delimiter;
}

function toCell(field: string): Cell {
  // Exports write ="007" to keep Excel from dropping the zeros.
  return (field.startsWith('="') && field.endsWith('"') ? field.slice(2, -1) : field).trim() || undefined;
}

export function readCsv(bytes: Buffer, encoding: string | undefined, report: Report): Sheet {
  const whole = decode(bytes, encoding, report).replace(/\r\n?/g, "\n");
  const declared = /^"?sep=(.)"?[,;\t]*(?=\n)/i.exec(whole);
  const text = whole.slice(declared?.[0].length);
  const delimiter = declared?.[1] ?? findDelimiter(text);
  checkCounts(text, delimiter);

  const rows: Row[] = [];
  let line = 1;
  let followsGap = false;
  let cellCount = 0;
  const step = ({ data: fields, errors: [error] }: Papa.ParseStepResult<string[]>): void => {
    if (error) throw new Error(`Line ${line} is not valid CSV (${error.message}). Check its quotation marks.`);
    const cells = fields.map(toCell);
    const width = cells.findLastIndex((cell) => cell !== undefined) + 1;
    if (width) {
      cellCount += cells.length;
      checkSize(rows.push({ line, cells, followsGap }), width, cellCount);
    }
    followsGap = !width;
    line++;
    for (const field of fields) if (field.includes("\n")) line += field.split("\n").length - 1;
  };
  Papa.parse<string[]>(tighten(text, delimiter), { delimiter, newline: "\n", step });
  return { rows, delimiter };
}

/** Counting is far quicker than parsing, so an oversized file is refused at once. */
function checkCounts(text: string, delimiter: string): void {
  let lines = 0;
  let fields = 0;
  let fieldsBefore = 0;
  let isQuoted = false;
  const separator = delimiter.charCodeAt(0);
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === 34) isQuoted = !isQuoted;
    else if (isQuoted) continue;
    else if (code === separator) fields++;
    else if (code === 10) {
      // Excel pads lines with empty fields, up to its own 16,384 columns.
      if (fields - fieldsBefore > 16_384) break;
      fieldsBefore = fields;
      lines++;
    }
  }
  checkSize(lines, fields - fieldsBefore > 16_384 ? fields - fieldsBefore : 0, lines + fields);
}
