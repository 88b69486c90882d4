import type { ToolDefinition } from "@langchain/core/language_models/base";
import type { BaseMessage } from "@langchain/core/messages";
import type { Skill } from "../catalog/skill.js";
import { estimateTokens } from "../tokens.js";
import { modelPath } from "../tools/file-paths.js";
import { simpleSchema } from "../tools/simple-schema.js";
import type { Binding } from "./binding.js";
import { shortenResults, totalTokens, withSummary } from "./compaction.js";
import { repairHistory } from "./history.js";
import { marksOf, type Summary, withAppendedText } from "./marks.js";
import type { Step } from "./step.js";
import { skillsPrompt } from "./system-prompt.js";

export interface ModelRequest {
  system: string;
  messages: BaseMessage[];
  tools: ToolDefinition[];
}

const listedFiles = 50;

/** The one place where a request is put together. Stored history is never changed by it. */
export class RequestAssembly {
  /** The whole conversation, repaired. */
  readonly history: BaseMessage[];
  readonly #system: string;
  readonly #tools: ToolDefinition[];

  constructor(
    { toolbox, state }: Step,
    private readonly binding: Binding,
  ) {
    // Some chat templates allow a single system message, at the start.
    const systemTexts = state.messages.filter(({ type }) => type === "system").map((message) => message.text);
    const system = [toolbox.config.settings.systemPrompt, ...new Set(systemTexts), skillsPrompt(toolbox.catalog)];
    this.#system = system.filter(Boolean).join("\n\n");
    this.history = repairHistory(state.messages.filter(({ type }) => type !== "system"));
    this.#tools = [...binding.tools].map(([name, { description, parameters }]) => ({
      type: "function",
      function: { name, description, parameters: simpleSchema(parameters) },
    }));
  }

  /** `room` is what the conversation may take. `fixedTokens` is the rest, which no summary can shorten. */
  build(
    summary: Summary | undefined,
    room = Number.POSITIVE_INFINITY,
  ): ModelRequest & { tokens: number; fixedTokens: number } {
    let conversation = withSummary(this.history, summary);
    if (totalTokens(conversation) > room) conversation = shortenResults(conversation, room);
    const messages = withInstructions(conversation, this.binding);
    const tokens = estimateTokens(this.#system + JSON.stringify(this.#tools)) + totalTokens(messages);
    return {
      system: this.#system,
      messages,
      tools: this.#tools,
      tokens,
      fixedTokens: tokens - totalTokens(conversation),
    };
  }
}

/** Shows each loaded skill once: where it was last loaded or, failing that, with the first message or the summary. */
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
