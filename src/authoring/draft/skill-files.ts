import { stringify } from "yaml";
import { headOf } from "../../util/tokens.js";
import type { Wording } from "./ask-model.js";
import type { Turn } from "./conversation.js";
import type { UsedTools } from "./used-tools.js";

export const MAX_CASE_TURNS = 10;
const DESCRIPTION_TOKENS = 240;
const EXPECTED_OUTPUT_TOKENS = 300;

/** The front matter is ours alone, so a model cannot pre-approve a tool or break the format. */
export function skillFile(name: string, { description, instructions }: Wording, used: UsedTools, request = ""): string {
  const metadata = {
    version: "0.1.0",
    // Not `requires-skills`, with which the folder would fail `validate` until it lay beside them.
    dependencies: used.dependencies.join(" ") || undefined,
    include_tools: used.includeTools.join(" ") || undefined,
  };
  // Small models often leave this out.
  const trigger = /\bwhen|当.*时|用于|适用/i.test(description)
    ? ""
    : ` Use when asked something like: ${headOf(request, 30)}`;
  const text = headOf(description, DESCRIPTION_TOKENS) + trigger;
  // The specification's validator ends the front matter at any ---.
  const line = text
    .replace(/[\s\p{Cc}]+/gu, " ")
    .replace(/-{3,}/g, "—")
    .trim();
  const tools = [...new Set(used.names.values())].map((tool) => `- \`${tool}\`\n`).join("");
  const body = instructions.replace(/[^\P{Cc}\n\t]/gu, "");
  return `---\n${stringify({ name, description: line, metadata }, { lineWidth: 0 })}---\n\n${body}\n${tools && `\n## Tools\n\n${tools}`}`;
}

export function evalsFile(name: string, turns: Turn[]): string {
  const kept = turns.slice(0, MAX_CASE_TURNS);
  const tools = kept.flatMap(({ calls }) => calls.flatMap(({ tool }) => tool ?? []));
  const first = {
    id: 1,
    kind: "standard",
    prompt: kept[0]?.prompt,
    turns: kept.length > 1 ? kept.slice(1).map(({ prompt }) => ({ prompt })) : undefined,
    expected_output: headOf(kept.at(-1)?.answer ?? "", EXPECTED_OUTPUT_TOKENS),
    should_trigger: true,
    // How often a tool is called in a row is up to the model.
    expect_tools: tools.filter((tool, index) => tool !== tools[index - 1]),
    assertions: [],
  };
  return `${JSON.stringify({ skill_name: name, evals: [first] }, null, 2)}\n`;
}
