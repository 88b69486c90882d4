import escapeStringRegexp from "escape-string-regexp";
import type { Skill } from "../skill.js";
import type { MarkdownPart } from "./markdown-parts.js";

/** Longer arguments are not repeated, since a skill may have dozens of placeholders. */
export const MAX_ARGUMENT_CHARACTERS = 2000;
const NOT_GIVEN = "<not given>";
const FROM_REQUEST = "<from the user's request>";

const digit = /(?<![\\$\w])\$(\d)(?!\w|[.,]\d)/g;
const moneyWords =
  /\b(costs?|priced?|prices|pricing|pays?|paid|fees?|charge[ds]?|budget|cheap\w*|dollars?|USD|spen[dt]s?|worth|refund\w*|bill(ed)?|tips?|sells?|buy|only|just|under|over)\b[^.!?\n$]{0,40}$|[价價费費][^。\n$]{0,12}$/i;
const moneyUnit =
  /^(\+|\s?[-–]\s?\$?\d|\/(mo|month|yr|year|day|h|hr|hour|user|seat|unit|GB|M|1)\w*\b|\s(per|each|off|apiece|an? (day|week|month|year|hour)|million|billion|fee|USD)\b|\s?美元)/i;
/** Code in which `$1` has a meaning of its own. */
const ownsDigits = /\b(awk|sed|perl|function|select|where|values|(ba)?sh -c)\b|\.replace|\(\)\s*\{/i;
const shellFence = /[`~]\s*(!|(ba|z)?sh|shell|console)?\s*$/;

/** Fills in a skill's argument placeholders. Whatever the user typed is put in once, and never read again. */
export class ArgumentFiller {
  readonly #placeholder: RegExp;
  readonly #words: string[] | undefined;
  /** The digit of the first word, if `$N` means an argument in this skill. */
  readonly #firstDigit: number | undefined;

  /** @param typed What followed the skill's name. It is absent when the model loaded the skill. */
  constructor(
    private readonly skill: Skill,
    private readonly parts: MarkdownPart[],
    private readonly typed: string | undefined,
  ) {
    const names = ["ARGUMENTS", ...skill.argumentNames.map(escapeStringRegexp)].join("|");
    const named = String.raw`\$ARGUMENTS\[(?<index>\d+)\]|\$(?<name>${names})(?!\w)|\$\{(?<braced>${names})\}`;
    this.#placeholder = new RegExp(String.raw`(?<escape>\\)?(?:${named})|${digit.source}`, "g");
    this.#words = typed === undefined || typed.length > MAX_ARGUMENT_CHARACTERS ? undefined : splitWords(typed);
    this.#firstDigit = firstDigitOf(skill, parts);
  }

  fill(part: MarkdownPart): string {
    return part.text.replace(this.#placeholder, (written: string, ...rest: unknown[]) => {
      const groups = rest.at(-1) as Record<string, string | undefined>;
      const offset = rest.at(-3) as number;
      if (groups.escape) return written.slice(1);
      const name = groups.name ?? groups.braced;
      let index = name ? this.skill.argumentNames.indexOf(name) : Number(groups.index);
      if (!name && !groups.index) {
        if (this.#firstDigit === undefined || !mayBeArgument(part, offset)) return written;
        index = Number(written.slice(1)) - this.#firstDigit;
        if (index < 0 || (!declaresArguments(this.skill) && !this.#words?.[index])) return written;
      }
      if (!this.#words) return FROM_REQUEST;
      const value = index < 0 ? this.typed : this.#words[index];
      if (value === undefined) return NOT_GIVEN;
      if (!isShell(part, written)) return value;
      const quote = openQuote(part.text, offset);
      return quote ? escapeWithin(quote, value) : (index < 0 ? this.#words : [value]).map(shellWord).join(" ");
    });
  }

  /** A `$1` in a code block stays, as it may be the code's own. The model is told the arguments, and can judge. */
  legend(): string | undefined {
    const isNeeded = this.parts.some(({ kind, text }) => kind === "block" && text.search(digit) >= 0);
    if (!isNeeded || !declaresArguments(this.skill) || !this.#words?.length) return undefined;
    return `The user's arguments, in order: ${JSON.stringify(this.#words)}`;
  }
}

export function takesArguments(skill: Skill): boolean {
  return declaresArguments(skill) || /\$\{?ARGUMENTS\b/.test(skill.body);
}

function declaresArguments({ argumentHint, argumentNames }: Skill): boolean {
  return argumentHint !== undefined || argumentNames.length > 0;
}

/** Claude Code now counts from `$0`. It used to count from `$1`, and most published commands still do. */
function firstDigitOf(skill: Skill, parts: MarkdownPart[]): number | undefined {
  const digitsIn = (some: MarkdownPart[]): (string | undefined)[] =>
    some.flatMap((part) =>
      [...part.text.matchAll(digit)].flatMap(({ index, 1: found }) => (mayBeArgument(part, index) ? [found] : [])),
    );
  const prose = parts.filter(({ kind }) => kind === "prose");
  const inProse = digitsIn(prose);
  const isIndexed = skill.body.includes("$ARGUMENTS[");
  const isMeant =
    declaresArguments(skill) ||
    isIndexed ||
    inProse.includes("0") ||
    (inProse.includes("1") && (inProse.includes("2") || prose.some(({ text }) => text.includes("#$1"))));
  if (!isMeant) return undefined;
  return isIndexed || skill.argumentNames.length > 0 || digitsIn(parts).includes("0") ? 0 : 1;
}

/** Whether the `$N` at this offset is neither a price nor part of a program. */
function mayBeArgument({ kind, text }: MarkdownPart, offset: number): boolean {
  if (kind === "block") return false;
  if (kind !== "prose") return !ownsDigits.test(text) && openQuote(text, offset) !== "'";
  const before = text.slice(Math.max(0, offset - 60), offset);
  const isEndOfRange = /\$[\d.]+\s?[-–]\s?$/.test(before);
  return !isEndOfRange && !moneyWords.test(before) && !moneyUnit.test(text.slice(offset + 2, offset + 20));
}

/** Splits at spaces, and keeps quoted words together. Nothing is expanded, and an apostrophe is only a character. */
function splitWords(text: string): string[] {
  const words = text.matchAll(/"([^"]*)"(?!\S)|'([^']*)'(?!\S)|“([^”]*)”(?!\S)|\S+/g);
  return [...words].map(([word, double, single, curly]) => double ?? single ?? curly ?? word);
}

/** The model may copy any such code into a command, so an argument in it must be quoted. */
function isShell({ kind, text, open }: MarkdownPart, placeholder: string): boolean {
  return (
    kind === "command" || (kind === "inline" && text !== placeholder) || (kind === "block" && shellFence.test(open))
  );
}

/** The quote that is open at this offset, counting from the start of its line. */
function openQuote(text: string, offset: number): string | undefined {
  const line = text.slice(text.lastIndexOf("\n", offset) + 1, offset);
  return /["']/.exec(line.replace(/\\.|"(?:\\.|[^"\\])*"|'[^']*'|(["']).*/g, "$1"))?.[0];
}

function escapeWithin(quote: string, value: string): string {
  return quote === "'" ? value.replaceAll("'", "'\\''") : value.replace(/["$`\\]/g, "\\$&");
}

export function shellWord(word: string): string {
  return /^[\p{L}\p{N}_@%+=:,./-]+$/u.test(word) ? word : `'${escapeWithin("'", word)}'`;
}
