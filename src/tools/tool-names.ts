import { createHash } from "node:crypto";
import type { Tool } from "./tool.js";

/** What every provider accepts. */
export const mostTools = 128;
const validName = /^[A-Za-z][A-Za-z0-9_-]{0,63}$/;
export const builtInNames: readonly string[] = [
  "load_skill",
  "unload_skill",
  "search_skills",
  "read_file",
  "write_file",
  "run_command",
];

/**
 * Gives each tool a valid, distinct name: its own where possible, else one with its origin in front.
 * A tool keeps the name and the place that it had in `previous`, so a provider's prompt cache stays valid.
 */
export function nameTools(tools: readonly Tool[], previous: readonly string[]): Map<string, Tool> {
  const named = new Map<string, Tool>();
  const seen = new Set<string>();
  for (const tool of tools) {
    if (seen.has(tool.id)) continue;
    seen.add(tool.id);
    const isFree = (name: string): boolean => !named.has(name) && (tool.id === name || !builtInNames.includes(name));
    const qualified = `${tool.origin}_${tool.name}`;
    const choices = [tool.name, qualified].map(toValidName).filter(isFree);
    for (let copy = 2; choices.length === 0; copy++)
      choices.push(...[toValidName(`${qualified}_${copy}`)].filter(isFree));
    named.set(choices.findLast((name) => previous.includes(name)) ?? (choices[0] as string), tool);
  }
  const order = new Set([...previous.filter((name) => named.has(name)), ...named.keys()]);
  return new Map([...order].map((name) => [name, named.get(name) as Tool]));
}

// The hash keeps "a.b" apart from "a_b", and two long names apart from each other, whatever else is loaded.
export function toValidName(name: string): string {
  if (validName.test(name)) return name;
  const stem = name.replace(/[^\w-]+/g, "_").replace(/^(?![A-Za-z])_?/, "tool_");
  return `${stem.slice(0, 57)}_${createHash("sha256").update(name).digest("hex").slice(0, 6)}`;
}
