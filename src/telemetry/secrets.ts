import { existsSync } from "node:fs";
import { unescape as decode } from "node:querystring";
import escapeStringRegexp from "escape-string-regexp";
import { redacted } from "./secret-shapes.js";

const secretName =
  /(key|token|secret|passw(or)?d|passphrase|credentials?|authorization|cookie|signature|[_-](pwd|pass|pat|auth))$/i;
const ordinaryName =
  /(^|[_.-])(name|model|region|host|user|username|database|db|schema|dir|folder|file|lang|locale|tz|level|mode|env|version|format|project|bucket|type|accept|agent)$/i;
const ordinaryValues = [
  /^(~|\.{1,2})[\\/]|^[a-z]:[\\/]|^\\\\/i, // A path.
  /^\/(?!.*[+=])(?![a-zA-Z\d/]{20,}$)|^(\/[a-z]+)+$/, // An absolute path, and not base64.
  /^[\d.:,-]{1,11}$|^[\d.]+(:\d+)?$(?<=\..*)/, // A number, a date or an address.
  /^([a-z\d-]{1,20}\.)+[a-z]{2,6}(:\d+)?$/, // A host or a file.
  /^(?=.{1,15}$)(?!.*(secret|token|pass|key))[A-Z]?[a-z]+([_/-][A-Z]?[a-z]+)*$/, // A few words.
  /^[a-z]{2}-[a-z]{4,9}-\d$/, // A cloud region.
  /^[\p{L}\p{P} ]*[\p{Script=Han} ][\p{L}\p{P} ]*$/u, // Prose.
];
/** Letters with digits, or a long run of mixed or upper case; but not a package's name. */
const tokenShape = /^(?!-|.*(mcp|server))(?=.*\d.*[a-zA-Z]|.*[a-zA-Z].*\d|(.*[A-Z]){5})[\w.~+=-]{12,}$/;
// What local servers are given in place of a key.
const placeholder = /^(ollama|lm-?studio|not[-_]needed|(sk-)?no-key(-required)?|anything|unused)$/i;
const scheme = /^(Bearer|Basic|Token) +/i;
// Hiding anything shorter would blank out ordinary words and numbers in results.
const MIN_SECRET_LENGTH = 6;
const MIN_UNNAMED_LENGTH = 8;

export function isSecretName(name: string): boolean {
  return secretName.test(name);
}

/** Knows the keys that this process holds, and removes them from text that leaves it. */
export class Secrets {
  readonly #values = new Set<string>();
  #pattern: RegExp | undefined;

  /** @param shared Also hidden here, while what this one learns stays its own. */
  constructor(private readonly shared?: Secrets) {}

  /** Learns from variables, headers or query parameters whose names say that they are secret. */
  addNamed(values: Record<string, string | undefined>): void {
    for (const [name, value] of Object.entries(values)) {
      if (value && secretName.test(name) && !placeholder.test(value) && !isExistingPath(value))
        this.#add(value.replace(scheme, ""));
    }
  }

  /** Learns from a variable, header or parameter of any name that a server is given: secret unless it looks ordinary. */
  addSetting(name: string, value: string): void {
    const isUrl = this.#addParts(value);
    if (secretName.test(name) && !isUrl) this.addNamed({ [name]: value });
    else if (scheme.test(value)) this.#add(value.replace(scheme, ""));
    else if (!isUrl && !isOrdinary(name, value)) this.#add(value);
  }

  /** Learns from a command line, where most words are ordinary: secret if a flag or the shape says so. */
  addArguments(args: string[]): void {
    for (const [index, arg] of args.entries()) {
      const flag = /^-[\w-]+$/.exec(args[index - 1] ?? "")?.[0] ?? "";
      if (this.#addParts(arg) || arg.startsWith("-")) continue;
      if (secretName.test(flag) || tokenShape.test(arg)) this.addSetting(flag, arg);
      const [, name = "", value] = /^([\w-]+)(?:=|: ?)(.+)$/.exec(arg) ?? [];
      if (value && (/^(--header|-H)$/.test(flag) || tokenShape.test(value))) this.addSetting(name, value);
    }
  }

  /** Learns from a URL with a key in any part. */
  addUrl(value: string): void {
    const url = URL.parse(value);
    if (!url) return;
    const { username, password, pathname, searchParams } = url;
    if (password) this.#add(`:${password}@`);
    // As in postgres://postgres:postgres@…, where the word means other things too.
    const isCommonWord =
      password === "password" || `${url.protocol}${username}${url.host}${pathname}`.includes(password);
    if (!isCommonWord) for (const form of [password, decode(password)]) this.#add(form);
    for (const [name, parameter] of searchParams) this.addSetting(name, parameter);
    const path = /^(http|ws)/.test(url.protocol) ? pathname.split("/") : [];
    for (const part of [username, ...path].map((part) => decode(part))) {
      if (tokenShape.test(part)) this.addSetting("", part);
    }
  }

  /** A copy of JSON data with every string redacted. */
  redactData<Data>(data: Data): Data {
    return JSON.parse(JSON.stringify(data), (_key, value) => (typeof value === "string" ? this.redact(value) : value));
  }

  redact(given: string): string {
    const text = this.shared?.redact(given) ?? given;
    if (this.#values.size === 0) return text;
    this.#pattern ??= new RegExp(
      [...this.#values]
        .sort((a, b) => b.length - a.length)
        .map(escapeStringRegexp)
        .join("|"),
      "g",
    );
    return text.replace(this.#pattern, redacted);
  }

  /** Learns from the URLs and the `name=value` pairs within a value. Says whether it had a URL. */
  #addParts(value: string): boolean {
    const urls = value.match(/[a-z][a-z\d+]*:\/\/[^\s"']+/gi) ?? [];
    for (const url of urls) this.addUrl(url);
    for (const [, name = "", part = ""] of value.matchAll(/([\w-]+)"?[=:] ?"?((?:Bearer |Basic )?[^\s;&"]+)/g)) {
      if (secretName.test(name) || /^pwd$/i.test(name)) this.addNamed({ key: part });
      else if (name.startsWith("-") && tokenShape.test(part)) this.addSetting(name, part);
    }
    return urls.length > 0;
  }

  #add(value: string): void {
    if (value.length < MIN_SECRET_LENGTH || this.#values.has(value)) return;
    for (const form of [value, encodeURIComponent(value), JSON.stringify(value).slice(1, -1)]) this.#values.add(form);
    this.#pattern = undefined;
  }
}

function isOrdinary(name: string, value: string): boolean {
  // A name is no excuse for a long random run.
  if (ordinaryName.test(name) && !/(?=[a-z]*\d)[a-z\d]{16,}/i.test(value)) return true;
  return (
    value.length < MIN_UNNAMED_LENGTH || ordinaryValues.some((shape) => shape.test(value)) || isExistingPath(value)
  );
}

function isExistingPath(value: string): boolean {
  return /[\\/]/.test(value) && existsSync(value);
}
