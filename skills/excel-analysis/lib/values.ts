import { type Cell, uncalculated } from "./sheet.ts";

/** A number as each decimal mark would have it: NaN where that reading is impossible. */
export interface Reading {
  ".": number;
  ",": number;
  unit?: string;
  /** As written, such as "M" or "万". The number is already multiplied by it. */
  scale?: string;
}

const missingMarker =
  /^(?:[-‐–—－−/／.?？…]+|n\/?a|n\.a\.?|<na>|nan|nat|null|none|nil|\\N|#n\/a|tb[acd]|pending|unknown|[¥￥$€£] ?-|无|暂无|空|缺失|未知|不适用|待定|未填)$/i;

const month = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?";
const time = "\\d{1,4}:\\d\\d(?::\\d\\d(?:[.,]\\d+)?)? ?(?:[ap]m|z|utc|[+-]\\d\\d:?\\d\\d)?";
const day = [
  "\\d{4}[-/.]\\d\\d?[-/.]\\d\\d?",
  "\\d\\d?[-/.]\\d\\d?[-/.](?:\\d{4}|\\d\\d)",
  "\\d{4}[-/]\\d\\d?",
  "\\d{2,4}年\\d\\d?月(?:\\d\\d?[日号])?",
  "\\d\\d?月\\d\\d?[日号]",
  `(?:\\d\\d?[- ])?${month}[- ](?:\\d\\d?,? )?\\d{2,4}`,
].join("|");
const date = new RegExp(`^(?:(?:${day})(?:[T ]+${time})?|${time})$`, "i");

const currency =
  "(?:US|HK|NT|[ACRS])?\\$|\\p{Sc}|USD|EUR|GBP|CNY|RMB|JPY|HKD|CHF|CAD|AUD|INR|SGD|KRW|人民币|英镑|美元|欧元|港元|日元|元|kr\\.?|zł";
const measure =
  "[%‰个件人台次箱只张份瓶吨斤克米升天]|公[斤里]|小时|[km]?g|[kcm]?m|m?l|lbs?|oz|pcs|[kmgt]b|kwh|h(?:rs?|ours?)?|mins?|days?|°[CF]";
const scaleWord = "万亿|[十百千]?万|[千亿]|thousand|million|billion|trillion|mn|bn";
const amount = new RegExp(
  `^([-+(]?) ?(${currency})? ?([-+(]?) ?([.,]?\\d(?:[\\d.,' ]*\\d)?[.,]?)(?:e([-+]?\\d{1,3}))? ?([-)]?) ?` +
    `(${scaleWord}|mm|[kmb])?? ?(${currency}|${measure})? ?([-)]?)$`,
  "iu",
);
// Groups of three, or India's groups of two before the last.
const notations = {
  ".": /^(?:\d*|[1-9]\d{0,2}([,' ])(?:\d{3}\1)*\d{3}|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?$/,
  ",": /^(?:\d*|[1-9]\d{0,2}([.' ])(?:\d{3}\1)*\d{3})(?:,\d*)?$/,
};
const exponents: Record<string, number> = {
  ...{ 千: 3, 万: 4, 十万: 5, 百万: 6, 千万: 7, 亿: 8, 万亿: 12 },
  ...{ k: 3, thousand: 3, m: 6, mm: 6, mn: 6, million: 6, b: 9, bn: 9, billion: 9, trillion: 12 },
};
const fractionExponents: Record<string, number> = { "%": -2, "‰": -3 };
const sameUnits: Record<string, string> = {
  元: "¥",
  RMB: "¥",
  CNY: "¥",
  人民币: "¥",
  USD: "$",
  US$: "$",
  美元: "$",
  EUR: "€",
  欧元: "€",
  GBP: "£",
  英镑: "£",
  KG: "kg",
  公斤: "kg",
  LBS: "lb",
};
const wholeCurrency = new RegExp(`^(?:${currency})$`, "iu");

export const isCurrency = (unit: string): boolean => wholeCurrency.test(unit);

export const standardUnit = (unit: string): string => sameUnits[unit.toUpperCase()] ?? unit;

/** Pads a date that starts with its year, so that it sorts. Other orders of day and month cannot be told apart. */
export function toIsoDate(text: string): string | undefined {
  const [, year, month, day, rest] = /^(\d{4})[-/.年](\d\d?)(?:[-/.月](\d\d?)[日号]?|月)?([T ].*)?$/.exec(text) ?? [];
  return year && [year, month, day].flatMap((part) => part?.padStart(2, "0") ?? []).join("-") + (rest ?? "");
}

export const isMissing = (cell: Cell): boolean =>
  cell === undefined || (typeof cell === "string" && missingMarker.test(cell));

export const isDate = (cell: Cell): boolean => typeof cell === "string" && cell.length < 40 && date.test(cell);

export function readNumber(cell: Cell): Reading | undefined {
  if (typeof cell === "number") return { ".": cell, ",": cell };
  if (cell === undefined || cell.length > 60) return undefined;
  if (/^-?\d+$/.test(cell)) return { ".": Number(cell), ",": Number(cell) };
  if (/^-?\d+\.(?:\d\d?|\d{4,})$/.test(cell)) return { ".": Number(cell), ",": Number.NaN };
  if (!/[\d０-９]/.test(cell)) return undefined;
  const text = cell
    .replace(/[’‘´ʼ]/g, "'")
    .normalize("NFKC")
    .replace(/[\p{Pd}−]/gu, "-")
    .replace(/\p{Cf}|^'/gu, "")
    .replace(/\s+/g, " ");
  const match = amount.exec(text);
  if (!match) return undefined;
  const [, sign1, prefix, sign2, digits = "", exponent = "0", sign3, writtenScale, writtenSuffix, sign4] = match;
  // "5m" is five metres, but "$5m" and "5M" are five million.
  const isMillion = !writtenScale && (writtenSuffix === "M" || (prefix && /^mm?$/i.test(writtenSuffix ?? "")));
  const [scale, suffix] = isMillion ? [writtenSuffix, undefined] : [writtenScale, writtenSuffix];
  if (prefix && suffix && !isCurrency(suffix)) return undefined;
  const signs = `${sign1}${sign2}${sign3}${sign4}`;
  if (!["", "+", "-", "()"].includes(signs)) return undefined;
  const power =
    Number(exponent) + (exponents[scale?.toLowerCase() ?? ""] ?? 0) + (fractionExponents[suffix ?? ""] ?? 0);
  const read = (mark: "." | ","): number => {
    if (!notations[mark].test(digits)) return Number.NaN;
    const plain = digits.replace(mark === "." ? /[,' ]/g : /[.' ]/g, "").replace(",", ".");
    const value = Number(`${signs === "-" || signs === "()" ? "-" : ""}${plain}e${power}`);
    return Number.isFinite(value) ? value : Number.NaN;
  };
  // In "$5 CAD", the code says which dollar it is.
  const unit = suffix ?? prefix;
  const reading = { ".": read("."), ",": read(","), unit: unit && standardUnit(unit), scale };
  return Number.isNaN(reading["."]) && Number.isNaN(reading[","]) ? undefined : reading;
}

export type Kind = "missing" | "number" | "date" | "word";

export function kindOf(cell: Cell): Kind {
  if (isMissing(cell)) return "missing";
  if (cell === uncalculated || readNumber(cell)) return "number";
  return isDate(cell) ? "date" : "word";
}
