import { newSkill } from "../../catalog/new-skill.js";
import { type GlobalOptions, printResult } from "../options.js";

export default async function create(options: GlobalOptions, name: string): Promise<void> {
  const path = newSkill(name, options.skills?.[0] ?? "skills");
  printResult(options, { name, path }, () => `Wrote ${path}. Fill in its TODO lines, then run: skillgate validate`);
}
