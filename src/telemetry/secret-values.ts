// Judges variables and settings by their names and values, so that a secret is told apart from ordinary data.
import { existsSync } from "node:fs";
import { ordinaryKeyPrefix } from "./secret-shapes.js";

/**
 * How surely a piece of text that equals a secret value is that secret.
 * - `random`: it can be nothing else, even within a longer word.
 * - `phrase`: made-up words, such as `a-long-random-key`. It is the secret where it stands whole.
 * - `weak`: a word, a number or an identifier, which ordinary data holds too.
 */
export type Strength = "random" | "phrase" | "weak";

const secretWord = "key|token|secret|passw(?:or)?d|passphrase|credentials?|authorization|cookie|signature";
const secretName = new RegExp(`(${secretWord}|[_-](pwd|pass|pat|auth))$`, "i");
const nameWithSecretWord = new RegExp(`(^|[_-])(${secretWord}|webhook|salt)s?($|[_-])`, "i");
const ordinaryKeyName = new RegExp(
  `(^|[_.-])(${ordinaryKeyPrefix}[_-]?key|(eos|bos|pad|unk|sep|mask|stop|page|next)[_-]?token)$`,
  "i",
);
const identifierName = /[a-z](?<!session)[_.-]id$/i;
const ordinaryName =
  /(^|[_.-])(name|model|region|host|user|username|database|db|schema|dir|folder|file|lang|locale|tz|level|mode|env|version|format|project|bucket|type|accept|agent)$/i;

/** Switches, and what local servers are given in place of a key. */
const placeholder =
  /^(true|false|yes|no|on|off|null|none|ollama|lm-?studio|not[-_]needed|(sk-)?no-key(-required)?|anything|unused)$/i;
const pathStart = /^(~|\.{1,2})?[\\/]|^[a-z]:[\\/]/i;
const ordinaryValues = [
  /^(~|\.{1,2})[\\/]|^[a-z]:[\\/]|^\\\\/i, // A path.
  /^\/(?!.*[+=])(?![a-zA-Z\d/]{20,}$)|^(\/[a-z]+)+$/, // An absolute path, and not base64.
  /^([a-z\d-]{1,20}\.)+[a-z]{2,6}(:\d+)?$/, // A host or a file.
  /^[\w.+-]+@[\w.-]+\.[a-z]{2,}$/, // A mail address.
  /^[\p{L}\p{P} ]*[\p{Script=Han} ][\p{L}\p{P} ]*$/u, // Prose.
];

/** A number, or a word in any usual letter case, which may end in a number. Also a short code, as in `gpt-4o`. */
const wordOrNumber = /^(\d+|(\p{Lu}?\p{Ll}+(\p{Lu}\p{Ll}{2,})*(Id|ID|At)?|\p{Lu}+|\p{Lo}+)\d*|\d{1,3}[a-z])$/u;
/** Hardly any word has six consonants in a row, or sixteen letters without one of these endings. */
const unlikeAWord = /[b-df-hj-np-tv-xz]{6}|([a-z]{16}|[A-Z]{16})(?<!tion|ity|ties|ness|ment|ly|ing|al)$/;
/** A column, a field or a file, as in `address_line_1`, `customer_account_key` or `reports/2024/q1.csv`. */
const identifier = /^(?!.*(secret|token|passw|api_key))[a-z]+\d{0,4}([_./][a-z]*\d{0,4})+$/i;
/** A file in a folder, as in `exports/sales-report.csv`. */
const relativePath = /^[\w.-]+(\/[\w.-]+)+\.[a-z]{2,7}$/;
const saysSecret = /secret|token|pass|key|^sk-/i;

/** `API_KEY` and `db-password` name secrets. `PARTITION_KEY` and `EOS_TOKEN` do not. */
export function isSecretName(name: string): boolean {
  return secretName.test(name) && !ordinaryKeyName.test(name);
}

/** Names such as `API_KEY_2` and `TOKEN_LIMIT` may go either way, so their values decide. */
export function maybeSecretName(name: string): boolean {
  return nameWithSecretWord.test(name) && !ordinaryKeyName.test(name);
}

/** Whether a value under a secret's name is no secret: a switch, a placeholder, or the path of a key's file. */
export function isPlaceholderOrPath(value: string): boolean {
  return placeholder.test(value) || isExistingPath(value) || (pathStart.test(value) && isMadeOfWords(value));
}

/** Whether a value can only be a secret, although its name does not say so. */
export function looksSecret(name: string, value: string): boolean {
  if (value.length < 8 || identifierName.test(name) || ordinaryKeyName.test(name)) return false;
  // An ordinary name is no excuse for a long random run.
  if (ordinaryName.test(name) && !/(?=[a-z]*\d)[a-z\d]{16,}/i.test(value)) return false;
  if (ordinaryValues.some((shape) => shape.test(value)) || isExistingPath(value)) return false;
  const strength = strengthOf(value);
  // A custom header is nearly always a credential.
  return strength === "random" || (strength === "phrase" && (saysSecret.test(value) || /^x-/i.test(name)));
}

export function strengthOf(value: string): Strength {
  const { length } = value;
  if (length < 6 || (length < 8 && /^[a-z\d]+$/.test(value))) return "weak";
  if (!isMadeOfWords(value)) return "random";
  if (identifier.test(value) || relativePath.test(value)) return "weak";
  if (!/\p{L}/u.test(value)) return /\d{16}/.test(value) ? "phrase" : "weak";
  const count = wordsOf(value).length;
  const isPhrase = saysSecret.test(value)
    ? length >= 13 || (length >= 8 && value.includes("-"))
    : length >= 12 && (count >= 3 ? /[- ]/.test(value) : count === 2 && value.includes("-") && length >= 16);
  return isPhrase || (length >= 12 && /\d/.test(value)) ? "phrase" : "weak";
}

function wordsOf(value: string): string[] {
  return value.split(/[-_.,:/\\~ ]+/).filter(Boolean);
}

function isMadeOfWords(value: string): boolean {
  return wordsOf(value).every((word) => wordOrNumber.test(word) && !unlikeAWord.test(word));
}

function isExistingPath(value: string): boolean {
  return /[\\/]/.test(value) && existsSync(value);
}
