import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { skillFile, tempFolder } from "./files.js";

/** A skill "demo" with the given tools. In their code, `note(text)` records a run, and `runs()` here reads them. */
export function demoSkill(tools, { extra = "", files = {} } = {}) {
  const log = join(tempFolder(), "runs");
  const folder = tempFolder({
    "demo/SKILL.md": skillFile("demo", undefined, extra),
    "demo/tools.ts": `import fs from "node:fs";
      const log = ${JSON.stringify(log)};
      const note = (text) => { fs.appendFileSync(log, text + "\\n"); return fs.readFileSync(log, "utf8").split("\\n").length - 1; };
      export default [${tools}];`,
    ...files,
  });
  const runs = () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []);
  return { folder, skills: [folder], runs };
}

export const payTool = `{ name: "pay", run: ({ to }) => (note("pay " + to), "paid " + to),
  parameters: { type: "object", properties: { to: { type: "string" } }, required: ["to"] } }`;
export const lookTool = `{ name: "look", readOnly: true, run: () => (note("look"), { seen: 1 }) }`;
