import { unescape as decode } from "node:querystring";
import escapeStringRegexp from "escape-string-regexp";
import { isKnownKey, redacted } from "./secret-shapes.js";
import {
  isPlaceholderOrPath,
  isSecretName,
  looksSecret,
  maybeSecretName,
  type Strength,
  strengthOf,
} from "./secret-values.js";

/** Where a secret stands in a text. */
export interface Span {
  start: number;
  end: number;
}

/** Letters with digits, or a long run of mixed or upper case; but not a package's name. */
const tokenShape = /^(?!-|.*(mcp|server))(?=.*\d.*[a-zA-Z]|.*[a-zA-Z].*\d|(.*[A-Z]){5})[\w.~+=-]{12,}$/;
const scheme = /^(Bearer|Basic|Token) +/i;
const urlPattern = /[a-z][a-z\d+]*:\/\/[^\s"']+/gi;
const pairPattern = /([\w-]+)"?[=:] ?"?((?:Bearer |Basic )?[^\s;&"]+)/g;

const MIN_SECRET_LENGTH = 3;
/** A shorter value's base64 could turn up by chance. */
const MIN_ENCODED_LENGTH = 12;
/** How far before a weak value its label is looked for. */
const LABEL_REACH = 200;

const label = `(?:pass(?:word|wd|phrase)|pwd|[_-]pass|secret|(?:api|access|secret|private)[ _-]?key|(?:auth|access|api|bot|refresh)[ _-]?token|\\btoken|密码|密碼|口令|密钥)`;
/** What joins a label to its value in .env, JSON, YAML, XML, code, a list of arguments or a sentence. */
const link = String.raw`(?:[\\"'\]*]{0,3}[ \t]*(?:=>|:=|[:=：>]|:-| is:?|[是为][:：]?)[ \t]*[\\"'\x60]{0,2}| \\?["'])`;
const afterFlag = String.raw`(?: +|\\?["'], ?)\\?["']?`;
/** Each matches the text just before a credential. */
const credentialPlace = new RegExp(
  `(?:${[
    `${label}${link}`,
    String.raw`--[\w-]*(?:${label}|token)(?:=|${afterFlag})`,
    String.raw`\bBearer |authorization${link}(?:Basic |Token )?`,
    "[?&](?:key|token|ak|auth)=",
    String.raw`identified (?:with \w+ )?by \\?["']|requirepass |sshpass -p ?`,
    String.raw`\b(?:mysql|mariadb)[^\n]* -p["']?|\bredis-cli[^\n]* -a |\bcurl[^\n]* (?:-u|--user) ["']?[^\s:]+:`,
  ].join("|")})$`,
  "i",
);
const linkAtEnd = new RegExp(`(?:${link}|(?<=--[\\w-]+)${afterFlag})$`);

/** Whether a variable holds a credential, alone or within a URL or a connection string. */
export function holdsCredential(name: string, value: string): boolean {
  const secrets = new Secrets();
  secrets.addNamed({ [name]: value });
  return secrets.find(`${name}=${value}`).length > 0;
}

/**
 * Knows the keys that this process holds, and removes them from text that leaves it. A value that could be ordinary
 * data, such as the password `postgres`, is removed only where it stands as a credential.
 */
export class Secrets {
  /** Each form of each secret, with the names that it was given under. */
  readonly #known = new Map<string, { strength: Strength; names: Set<string> }>();
  #pattern: RegExp | undefined;

  /** @param shared Also hidden here, while what this one learns stays its own. */
  constructor(private readonly shared?: Secrets) {}

  /** Learns from variables, most of which are ordinary: secret if the name or a well-known format says so. */
  addNamed(values: Record<string, string | undefined>): void {
    for (const [name, given = ""] of Object.entries(values)) {
      const value = given.trim();
      const urls = value.match(urlPattern) ?? [];
      for (const url of urls) {
        if (/webhook|dsn/i.test(name)) this.addUrl(url);
        else this.#addLogin(url);
      }
      this.#addPairs(value);
      if (name === "SKILLGATE_API_KEYS") this.#addUserKeys(value);
      else if (isSecretName(name) || isKnownKey(value)) this.#addCredential(name, value);
      else if (maybeSecretName(name) && urls.length === 0) {
        for (const part of value.split(/,\s*/)) if (looksSecret(name, part)) this.#add(part, name);
      }
    }
  }

  /** Learns from a variable, header or parameter of any name that a server is given: secret unless it looks ordinary. */
  addSetting(name: string, value: string): void {
    if (this.#addParts(value)) return;
    if (isSecretName(name) || scheme.test(value)) this.#addCredential(name, value);
    else if (looksSecret(name, value)) this.#add(value, name);
  }

  /** Learns from a command line, where most words are ordinary: secret if a flag or the shape says so. */
  addArguments(args: string[]): void {
    for (const [index, arg] of args.entries()) {
      const flag = /^-[\w-]+$/.exec(args[index - 1] ?? "")?.[0] ?? "";
      if (this.#addParts(arg) || arg.startsWith("-")) continue;
      if (isSecretName(flag) || tokenShape.test(arg)) this.addSetting(flag, arg);
      const [, name = "", value] = /^([\w-]+)(?:=|: ?)(.+)$/.exec(arg) ?? [];
      if (value && (/^(--header|-H)$/.test(flag) || tokenShape.test(value))) this.addSetting(name, value);
    }
  }

  /** Learns from a URL with a key in any part. */
  addUrl(value: string): void {
    this.#addLogin(value);
    const url = URL.parse(value);
    if (!url) return;
    for (const [name, parameter] of url.searchParams) this.addSetting(name, parameter);
    const path = /^(http|ws)/.test(url.protocol) ? url.pathname.split("/") : [];
    for (const part of path.map((part) => decode(part))) {
      if (tokenShape.test(part)) this.addSetting("", part);
    }
  }

  /** Learns a value that is hidden wherever it stands whole, even if it is an ordinary word. */
  addWord(value: string): void {
    this.#add(value, "", strengthOf(value) === "random" ? "random" : "phrase");
  }

  /** A copy of JSON data with every string redacted. */
  redactData<Data>(data: Data): Data {
    // A field's name may be the label that makes a weak value a credential.
    return JSON.parse(JSON.stringify(data), (key, value) =>
      typeof value === "string" ? this.#redactAfter(`${key}: `, value) : value,
    );
  }

  redact(text: string): string {
    return this.#redactAfter("", text);
  }

  /** The places that `redact` replaces, in order. Secrets that overlap make one place. */
  find(text: string): Span[] {
    const spans = [...(this.shared?.find(text) ?? []), ...this.#findOwn(text)].sort((a, b) => a.start - b.start);
    const merged: Span[] = [];
    for (const span of spans) {
      const last = merged.at(-1);
      if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
      else merged.push(span);
    }
    return merged;
  }

  #redactAfter(context: string, text: string): string {
    const whole = context + text;
    const kept: string[] = [];
    let from = context.length;
    for (const { start, end } of this.find(whole)) {
      if (end <= context.length) continue;
      kept.push(whole.slice(from, start));
      from = end;
    }
    return [...kept, whole.slice(from)].join(redacted);
  }

  #findOwn(text: string): Span[] {
    if (this.#known.size === 0) return [];
    const longestFirst = (): string[] => [...this.#known.keys()].sort((a, b) => b.length - a.length);
    this.#pattern ??= new RegExp(longestFirst().map(escapeStringRegexp).join("|"), "g");
    const spans: Span[] = [];
    for (let match = this.#pattern.exec(text); match; match = this.#pattern.exec(text)) {
      const span = { start: match.index, end: match.index + match[0].length };
      if (this.#isSecretAt(text, span)) spans.push(span);
      // Another secret may begin within this match.
      this.#pattern.lastIndex = span.start + 1;
    }
    return spans;
  }

  #isSecretAt(text: string, { start, end }: Span): boolean {
    const known = this.#known.get(text.slice(start, end));
    if (!known) return false;
    if (known.strength === "random") return true;
    const before = text.slice(Math.max(0, start - LABEL_REACH), start);
    const after = text.slice(end, end + 2);
    if (/^[a-z\d]/i.test(after)) return false;
    // An escape such as \n or %3D ends a word too.
    if (known.strength === "phrase" && /(^|[^a-z\d]|\\[nrt]|%[\dA-F]{2})$/i.test(before.slice(-3))) return true;
    if (after.startsWith("@")) return /:\/\/[^\s/:@]*:$/.test(before) || text.startsWith("@tcp(", end);
    // The value goes on, as a longer name, a decimal or a call.
    if (/^([_(]|[.-]\w)/.test(after)) return false;
    if (credentialPlace.test(before)) return true;
    const joint = linkAtEnd.exec(before);
    const name = joint && /[\w.@-]+$/.exec(before.slice(0, joint.index).replace(/\\[nrt]/g, " "))?.[0];
    return Boolean(name && known.names.has(name.toLowerCase()));
  }

  /** Learns from the URLs and the `name=value` pairs within a server's setting. Says whether it had a URL. */
  #addParts(value: string): boolean {
    const urls = value.match(urlPattern) ?? [];
    for (const url of urls) this.addUrl(url);
    this.#addPairs(value);
    for (const [, name = "", part = ""] of value.matchAll(pairPattern)) {
      if (name.startsWith("-") && tokenShape.test(part)) this.addSetting(name, part);
    }
    return urls.length > 0;
  }

  /** Learns from a connection string, a query or JSON, as in `Host=db;Password=…`. */
  #addPairs(value: string): void {
    for (const [, name = "", part = ""] of value.replace(/:\/\/[^\s?;"]*/g, " ").matchAll(pairPattern)) {
      if (isSecretName(name) || /^pwd$/i.test(name)) this.#addCredential(name, part);
    }
  }

  /** Read by pattern, because database drivers take URLs that `URL` refuses, such as those with several hosts. */
  #addLogin(url: string): void {
    const [, user = "", password = ""] = /:\/\/([^:/@]*)(?::(?!\d+[/?])(.*))?@/.exec(url) ?? [];
    for (const form of [password, decode(password)]) this.#add(form);
    if (tokenShape.test(user) && strengthOf(user) === "random") this.#add(user);
    // This is how the login is sent in an Authorization header.
    if (password) this.#add(Buffer.from(decode(`${user}:${password}`)).toString("base64"), "", "phrase");
  }

  /** Learns each key of `user:key,…`. The users' names are ordinary. */
  #addUserKeys(value: string): void {
    for (const entry of value.split(",")) {
      const colon = entry.indexOf(":");
      this.#add(entry.slice(colon + 1).trim(), entry.slice(0, Math.max(0, colon)).trim());
    }
  }

  #addCredential(name: string, given: string): void {
    const value = given.trim().replace(scheme, "");
    if (isPlaceholderOrPath(value)) return;
    this.#add(value, name);
    // A private key may be printed with other line ends, or only in part.
    for (const line of value.split(/\r?\n|\\n/)) if (/^[\w+/=]{32,}$/.test(line)) this.#add(line);
  }

  #add(value: string, name = "", strength = strengthOf(value)): void {
    if (value.length < MIN_SECRET_LENGTH || redacted.includes(value)) return;
    for (const form of escapedForms(value)) this.#remember(form, strength, name);
    if (strength === "weak" || value.length < MIN_ENCODED_LENGTH) return;
    for (const form of encodedForms(value)) this.#remember(form, "random", name);
  }

  #remember(form: string, strength: Strength, name: string): void {
    const known = this.#known.get(form) ?? { strength, names: new Set<string>() };
    if (!this.#known.has(form)) this.#pattern = undefined;
    if (known.strength === "weak") known.strength = strength;
    known.names.add(name.toLowerCase());
    this.#known.set(form, known);
  }
}

/** The value as it stands in plain text, a URL, a form and JSON. Some JSON writers escape slashes too. */
function escapedForms(value: string): string[] {
  const json = JSON.stringify(value).slice(1, -1);
  const form = new URLSearchParams({ "": value }).toString().slice(1);
  return [value, encodeURIComponent(value.toWellFormed()), form, json, json.replaceAll("/", "\\/")];
}

/** The value in hex and in base64. Within a longer text, its base64 depends on where in a group of three it starts. */
function encodedForms(value: string): string[] {
  const bytes = Buffer.from(value);
  const inner = [0, 1, 2].map((skipped) => {
    const rest = bytes.subarray(skipped);
    return rest.subarray(0, rest.length - (rest.length % 3)).toString("base64");
  });
  return [bytes.toString("hex"), bytes.toString("base64"), ...inner];
}
