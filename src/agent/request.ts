import type { ToolDefinition } from "@langchain/core/language_models/base";
import type { BaseMessage } from "@langchain/core/messages";
import type { Skill } from "../catalog/skill.js";
import { modelPath } from "../tools/file-paths.js";
import type { Binding } from "./binding.js";
import { repairHistory } from "./history.js";
import { marksOf, withAppendedText } from "./marks.js";
import type { Step } from "./step.js";
import { skillsPrompt } from "./system-prompt.js";

export interface ModelRequest {
  system: string;
  messages: BaseMessage[];
  tools: ToolDefinition[];
}

const listedFiles = 50;

/** The one place where a request is put together. Stored history is never changed by it. */
export function assembleRequest({ toolbox, state }: Step, binding: Binding): ModelRequest {
  // Some chat templates allow a single system message, at the start.
  const systemTexts = state.messages.filter((message) => message.type === "system").map((message) => message.text);
  const history = repairHistory(state.messages.filter((message) => message.type !== "system"));
  const system = [toolbox.config.settings.systemPrompt, ...new Set(systemTexts), skillsPrompt(toolbox.catalog)];
  return {
    system: system.filter(Boolean).join("\n\n"),
    messages: withInstructions(history, binding),
    tools: [...binding.tools].map(([name, { description, parameters }]) => ({
      type: "function",
      function: { name, description, parameters },
    })),
  };
}

/** Shows each loaded skill once: where it was last loaded or, failing that, with the first message. */
function withInstructions(history: BaseMessage[], binding: Binding): BaseMessage[] {
  const places = new Map<string, number>();
  for (const [index, message] of history.entries()) {
    for (const name of marksOf(message).loaded ?? []) places.set(name, index);
  }
  return history.map((message, index) => {
    const skills = binding.skills.filter((skill) => (places.get(skill.name) ?? 0) === index);
    const notes = (marksOf(message).notes ?? []).map((note) => `[Note: ${note}]`);
    const additions = [...skills.map((skill) => instructions(skill, binding)), ...notes];
    return additions.length ? withAppendedText(message, additions.join("\n\n")) : message;
  });
}

function instructions(skill: Skill, { outages }: Binding): string {
  const files = skill.files.slice(0, listedFiles).map((file) => modelPath(skill, file));
  if (skill.files.length > listedFiles) files.push(`and ${skill.files.length - listedFiles} more`);
  return [
    `<skill name=${JSON.stringify(skill.name)} state="loaded">`,
    skill.body,
    files.length > 0 && `Files, for read_file: ${files.join(", ")}`,
    outages.has(skill) && `Its tools are unavailable at present. ${outages.get(skill)}`,
    "</skill>",
  ]
    .filter(Boolean)
    .join("\n");
}
