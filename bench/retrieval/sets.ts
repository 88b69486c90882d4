import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface SetSkill {
  name: string;
  description: string;
  body?: string;
  tools?: { name: string; description: string }[];
}

export interface Query {
  id: string;
  query: string;
  /** Empty where no skill fits. */
  gold: string[];
}

export function readLines<T>(path: string): T[] {
  const lines = readFileSync(path, "utf8").trim().split("\n");
  return lines.map((line) => JSON.parse(line));
}

/** Writes a folder for each skill. A server's tools become a list in its body. */
export function writeSkills(folder: string, skills: SetSkill[]): string {
  for (const { name, description, body = "", tools = [] } of skills) {
    const text = [body, ...tools.map((tool) => `- ${tool.name}: ${tool.description}`)].join("\n");
    const head = `name: ${JSON.stringify(name)}\ndescription: ${JSON.stringify(description)}`;
    mkdirSync(join(folder, name), { recursive: true });
    writeFileSync(join(folder, name, "SKILL.md"), `---\n${head}\n---\n${text}\n`);
  }
  return folder;
}

export const percent = (part: number, whole: number): string => (whole ? ((100 * part) / whole).toFixed(1) : "-");
