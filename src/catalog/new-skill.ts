import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { stringify } from "yaml";
import { SkillgateError, UsageError } from "../util/errors.js";
import { nameErrors } from "./validate/name-rules.js";

const windowsDevice = /^(con|prn|aux|nul|com\d|lpt\d)$/;

/** Writes a valid skill for an author to fill in, and returns the path of its SKILL.md. */
export function newSkill(written: string, skillsFolder: string): string {
  const name = written.trim().normalize("NFKC");
  const errors = nameErrors(name);
  if (windowsDevice.test(name)) errors.push(`Windows allows no folder named "${name}".`);
  if (errors.length) throw new UsageError(`${errors.join(" ")} Names look like trip-planner or 天气.`);
  const folder = resolve(skillsFolder, name);
  if (existsSync(folder)) throw new SkillgateError(`${folder} already exists. Choose another name.`);
  mkdirSync(join(folder, "evals"), { recursive: true });
  const path = join(folder, "SKILL.md");
  writeFileSync(path, template(name), { flag: "wx" });
  writeFileSync(join(folder, "evals", "evals.json"), firstCases(name), { flag: "wx" });
  return path;
}

function firstCases(name: string): string {
  const evals = [
    { id: "first-request", prompt: `Help me with ${name.replaceAll("-", " ")}.`, should_trigger: true, assertions: [] },
    { id: "unrelated", kind: "distractor", prompt: "What is 17 plus 25?", answer_contains: ["42"] },
  ];
  return `${JSON.stringify({ skill_name: name, evals }, null, 2)}\n`;
}

function template(name: string): string {
  const topic = name.replaceAll("-", " ");
  const description = `Handles ${topic} tasks. Use when the user asks about ${topic}. Do not use for other tasks.`;
  return `---
${stringify({ name, description, metadata: { version: "0.1.0" } }, { lineWidth: 0 })}---

# ${name}

<!-- A model chooses a skill by its description alone, so put your best triggers there too. -->

## When to use

- The user asks about ${topic}.
- TODO: add requests that should trigger this skill, in your users' own words.

## When not to use

- The request only mentions ${topic} in passing.
- TODO: add similar requests that belong to another skill.

## Steps

1. Work out what the user needs, and ask for anything that is missing.
2. TODO: say what to do, one action a step.
3. Check the result, then answer in the user's language.

## Fallback

If a step fails, say which one and why, and offer what can still be done. Never invent a result.
`;
}
