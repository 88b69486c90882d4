import type { SettingsInput } from "../settings.js";
import { plain } from "./terminal/plain.js";

export interface GlobalOptions {
  skills?: string[];
  json?: boolean;
}

export function settingsOf({ skills }: GlobalOptions): SettingsInput {
  return { skills };
}

/** Prints a command's result: `data` with --json, else the text for people. */
export function printResult({ json }: GlobalOptions, data: unknown, text: () => string): void {
  console.log(json ? JSON.stringify(data, null, 2) : plain(text()));
}
