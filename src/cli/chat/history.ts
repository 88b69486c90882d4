import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { z } from "zod";
import { messageOf, SkillgateError } from "../../util/errors.js";

const FORMAT_VERSION = 1;
const MAX_LINES = 500;
const stored = z.object({ version: z.literal(FORMAT_VERSION), lines: z.array(z.string()) });

/** The lines that the user has typed, kept across runs. An unusable history file is reported once and left alone. */
export class History {
  /** Oldest first. */
  lines: string[] = [];
  readonly #file: string;
  readonly #warn: (message: string) => void;
  #isUsable = true;

  constructor(file: string, warn: (message: string) => void) {
    this.#file = file;
    this.#warn = warn;
    this.#withFile(() => {
      this.lines = load(file);
    });
  }

  add(line: string): void {
    this.lines = append(this.lines, line);
    // The file is read again, because another chat may have added to it.
    this.#withFile(() => save(this.#file, append(load(this.#file), line)));
  }

  #withFile(action: () => void): void {
    try {
      if (this.#isUsable) action();
    } catch (error) {
      this.#isUsable = false;
      this.#warn(`Input history is not being saved to ${this.#file}: ${messageOf(error)}`);
    }
  }
}

function append(lines: string[], line: string): string[] {
  return [...lines.filter((earlier) => earlier !== line), line].slice(-MAX_LINES);
}

function load(file: string): string[] {
  if (!existsSync(file)) return [];
  const { data } = stored.safeParse(JSON.parse(readFileSync(file, "utf8")));
  if (!data)
    throw new SkillgateError(`it is not a history file of version ${FORMAT_VERSION}. Delete it to start afresh.`);
  return data.lines;
}

function save(file: string, lines: string[]): void {
  const draft = `${file}.${process.pid}.tmp`;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(draft, JSON.stringify({ version: FORMAT_VERSION, lines }), { mode: 0o600 });
  renameSync(draft, file);
}
