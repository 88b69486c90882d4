import { type Cell, uncalculated } from "./sheet.ts";

/** A number as each decimal mark would have it: NaN where that reading is impossible. */
export interface Reading {
  ".": number;
  ",": number;
  unit?: string;
}

const missingMarker =
  /^(?:[-‐–—－−/／.?？…]+|n\/?a|n\.a\.?|<na>|nan|nat|null|none|nil|\\N|#n\/a|#(?:div\/0|value|ref|num|null)!|#name\?|[¥￥$€£] ?-|无|暂无|空|缺失|未知|不适用)$/i;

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
  "(?:US|HK|NT|[ACRS])?\\$|\\p{Sc}|USD|EUR|GBP|CNY|RMB|JPY|HKD|CHF|CAD|AUD|人民币|美元|欧元|港元|日元|元|kr\\.?|zł";
const amount = new RegExp(
  `^([-+(]?) ?(${currency})? ?([-+(]?) ?([.,]?\\d(?:[\\d.,' ]*\\d)?[.,]?)(?:e([-+]?\\d{1,3}))? ?([-)]?) ?([千万亿]?)` +
    `(${currency}|[%‰个件人台次]|k?g|[kcm]?m|°C)? ?([-)]?)$`,
  "iu",
);
// Groups of three, or India's groups of two before the last.
const notations = {
  ".": /^(?:\d*|[1-9]\d{0,2}([,' ])(?:\d{3}\1)*\d{3}|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?$/,
  ",": /^(?:\d*|[1-9]\d{0,2}([.' ])(?:\d{3}\1)*\d{3})(?:,\d*)?$/,
};
const exponents: Record<string, number> = { 千: 3, 万: 4, 亿: 8, "%": -2, "‰": -3 };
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
};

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
  const [, sign1, prefix, sign2, digits = "", exponent = "0", sign3, scale = "", suffix, sign4] = match;
  const signs = `${sign1}${sign2}${sign3}${sign4}`;
  if (!["", "+", "-", "()"].includes(signs)) return undefined;
  const power = Number(exponent) + (exponents[scale] ?? 0) + (exponents[suffix ?? ""] ?? 0);
  const read = (mark: "." | ","): number => {
    if (!notations[mark].test(digits)) return Number.NaN;
    const plain = digits.replace(mark === "." ? /[,' ]/g : /[.' ]/g, "").replace(",", ".");
    const value = Number(`${signs === "-" || signs === "()" ? "-" : ""}${plain}e${power}`);
    return Number.isFinite(value) ? value : Number.NaN;
  };
  const unit = prefix ?? suffix;
  const reading = { ".": read("."), ",": read(","), unit: unit && (sameUnits[unit.toUpperCase()] ?? unit) };
  return Number.isNaN(reading["."]) && Number.isNaN(reading[","]) ? undefined : reading;
}

export type Kind = "missing" | "number" | "date" | "word";

export function kindOf(cell: Cell): Kind {
  if (isMissing(cell)) return "missing";
  if (cell === uncalculated || readNumber(cell)) return "number";
  return isDate(cell) ? "date" : "word";
}
