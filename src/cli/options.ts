import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { ConfigInput } from "../config/config.js";
import { plain } from "./terminal/plain.js";

export interface GlobalOptions {
  skills?: string[];
  preload?: boolean;
  /** Only chat, run and call take it. */
  dir?: string;
  json?: boolean;
}

export function settingsOf({ skills, preload, dir }: GlobalOptions): ConfigInput {
  return { skills, preload, dir };
}

/** Prints a command's result: `data` with --json, else the text for people. */
export function printResult({ json }: GlobalOptions, data: unknown, text: () => string): void {
  console.log(json ? JSON.stringify(data, null, 2) : plain(text()));
}

export function writeReport(path: string, content: string): void {
  mkdirSync(dirname(resolve(path)), { recursive: true });
  writeFileSync(path, content);
  console.error(`Wrote ${resolve(path)}`);
}
