import { isSafeNumber, parse } from "lossless-json";

/** Whether the value is an object that is neither null nor an array. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Parses JSON. A number that JavaScript would change, such as an id of 19 digits, becomes a string of its digits. */
export function parseJson(text: string): unknown {
  const value = JSON.parse(text);
  // The copy drops a prototype that a `__proto__` key may have set.
  return /[\d.]{16}|\de[+-]?\d{3}/i.test(text) ? structuredClone(parse(text, null, numberOrDigits)) : value;
}

function numberOrDigits(digits: string): number | string {
  const value = Number(digits);
  // An exponent or a long fraction, such as 20 digits of pi, is meant as an approximation.
  const isApproximate = Number.isFinite(value) && (Math.abs(value) < 1e13 || /e/i.test(digits));
  // Digits that JavaScript itself would write may have been rounded before, so they must not pass for exact ones.
  return isApproximate || String(value) === digits || isSafeNumber(digits) ? value : digits;
}

/** Parses the text if it is JSON, and otherwise returns it unchanged. */
export function jsonOrText(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}
