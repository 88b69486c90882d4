import type { CompleterResult } from "node:readline";
import { formatTable } from "../terminal/table.js";

interface Skill {
  name: string;
  description: string;
}

const COMMANDS = {
  "/skills": "List the skills; * marks the loaded ones",
  "/new": "Start a new thread, with no skill loaded",
  "/output": "Show the latest commands with their output, unfolded",
  "/help": "Show this help",
};

export function isQuitCommand(line: string): boolean {
  return /^(q|quit|exit|\/quit|\/exit)$/i.test(line);
}

export function helpText(): string {
  return formatTable([
    ["/NAME [message]", "Load a skill; Tab completes the name"],
    ...Object.entries(COMMANDS),
    ["@PATH", "Attach a file or folder; Tab completes the path"],
    ["Up, Down", "Recall earlier input"],
    ["Ctrl-C", "Cancel the turn; at the prompt, clear the line or leave"],
    ["q, quit, exit, Ctrl-D", "Leave"],
  ]);
}

export function skillsText(skills: readonly Skill[], loaded: string[]): string {
  if (skills.length === 0) return "No skills were found. Name a folder of skills with --skills DIR.";
  return formatTable(skills.map(({ name, description }) => [loaded.includes(name) ? "*" : "", name, description]));
}

/** Completes a command or a skill's name at the start of a line. */
export function complete(line: string, skills: readonly Skill[]): CompleterResult {
  if (!line.startsWith("/")) return [[], line];
  const choices = [...Object.keys(COMMANDS), ...skills.map(({ name }) => `/${name} `)];
  return [choices.filter((choice) => fold(choice).startsWith(fold(line))), line];
}

/** Skill names match whatever their letter case, `_` or `-`. */
function fold(name: string): string {
  return name.toLowerCase().replaceAll("_", "-");
}
