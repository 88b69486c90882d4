import type { ToolDefinition } from "@langchain/core/language_models/base";
import type { BaseMessage } from "@langchain/core/messages";
import type { Skill } from "../catalog/skill.js";
import type { CatalogView } from "../catalog/view.js";
import { estimateTokens } from "../tokens.js";
import { modelPath } from "../tools/file-paths.js";
import { simpleSchema } from "../tools/simple-schema.js";
import type { Tool } from "../tools/tool.js";
import type { Binding } from "./binding.js";
import { shortenResults, totalTokens, withSummary } from "./compaction.js";
import { repairHistory } from "./history.js";
import { listingOf } from "./listing.js";
import { loadPlaces, marksOf, type Shortlist, type Summary, withAppendedText, withMarks } from "./marks.js";
import { shortlistText } from "./shortlist.js";
import type { Step } from "./step.js";

export interface ModelRequest {
  system: string;
  messages: BaseMessage[];
  tools: ToolDefinition[];
}

const listedFiles = 50;

/** The one place where a request is put together. Stored history is never changed by it. */
export class RequestAssembly {
  /** The whole conversation, repaired. */
  history: BaseMessage[];
  /** For the newest user message. */
  shortlist: Shortlist | undefined;
  readonly #catalog: CatalogView;
  readonly #system: string;

  constructor(
    step: Step,
    private binding: Binding,
  ) {
    const { toolbox, state } = step;
    // Some chat templates allow a single system message, at the start.
    const systemTexts = state.messages.filter(({ type }) => type === "system").map((message) => message.text);
    const system = [toolbox.config.settings.systemPrompt, ...new Set(systemTexts), listingOf(step).prompt];
    this.#system = system.filter(Boolean).join("\n\n");
    this.#catalog = step.catalog;
    this.history = repairHistory(state.messages.filter(({ type }) => type !== "system"));
  }

  /** Leaves out the skill whose instructions and tools cost most, and tells the model. */
  dropLargestSkill(): { name: string; note: string } | undefined {
    const { skills, tools, toolsBySkill } = this.binding;
    const cost = (skill: Skill): number =>
      estimateTokens(
        skill.body +
          JSON.stringify(toolsBySkill.get(skill)?.map(({ description, parameters }) => [description, parameters])),
      );
    const [largest, ...rest] = skills.toSorted((a, b) => cost(b) - cost(a));
    if (!largest) return undefined;
    const isOwn = (tool: Tool): boolean => toolsBySkill.get(largest)?.some(({ id }) => id === tool.id) === true;
    this.binding = {
      ...this.binding,
      skills: skills.filter((skill) => rest.includes(skill)),
      tools: new Map([...tools].filter(([, tool]) => !isOwn(tool))),
    };
    const note = `The skill "${largest.name}" does not fit the model's window, so it was unloaded.`;
    this.history = this.history.map((message, index, { length }) =>
      index < length - 1 ? message : withMarks(message, { notes: [...(marksOf(message).notes ?? []), note] }),
    );
    return { name: largest.name, note };
  }

  /** Leaves out earlier user messages that got no reply. One that a content filter refused would fail every later turn. */
  dropUnanswered(): boolean {
    const { history } = this;
    this.history = history.filter(({ type }, index) => type !== "human" || history[index + 1]?.type !== "human");
    return this.history.length < history.length;
  }

  /** `room` is what the conversation may take. `fixedTokens` is the rest, which no summary can shorten. */
  build(
    summary: Summary | undefined,
    room = Number.POSITIVE_INFINITY,
  ): ModelRequest & { tokens: number; fixedTokens: number } {
    let conversation = withSummary(this.history, summary);
    if (totalTokens(conversation) > room) conversation = shortenResults(conversation, room);
    const messages = withInstructions(withShortlists(conversation, this.shortlist, this.#catalog), this.binding);
    const tools = [...this.binding.tools].map(
      ([name, { description, parameters }]): ToolDefinition => ({
        type: "function",
        function: { name, description: description.toWellFormed(), parameters: simpleSchema(parameters) },
      }),
    );
    const tokens = estimateTokens(this.#system + JSON.stringify(tools)) + totalTokens(messages);
    return {
      system: this.#system,
      messages,
      tools,
      tokens,
      fixedTokens: tokens - totalTokens(conversation),
    };
  }
}

/** Shows each shortlist after the user's message that it was chosen for, in every later request too. */
function withShortlists(history: BaseMessage[], newest: Shortlist | undefined, catalog: CatalogView): BaseMessage[] {
  const messages = [...history];
  let asked = 0;
  const show = (shortlist: Shortlist | undefined): void => {
    if (shortlist)
      messages[asked] = withAppendedText(messages[asked] as BaseMessage, shortlistText(shortlist, catalog));
  };
  for (const [index, message] of history.entries()) {
    if (message.type === "human") asked = index;
    show(marksOf(message).shortlist);
  }
  show(newest);
  return messages;
}

/** Shows each loaded skill once: where it was last loaded or, failing that, with the first message or the summary. */
function withInstructions(history: BaseMessage[], binding: Binding): BaseMessage[] {
  const places = loadPlaces(history);
  return history.map((message, index) => {
    const skills = binding.skills.filter((skill) => (places.get(skill.name) ?? 0) === index);
    const notes = (marksOf(message).notes ?? []).map((note) => `[Note: ${note}]`);
    const additions = [...skills.map((skill) => instructions(skill, binding)), ...notes];
    return additions.length ? withAppendedText(message, additions.join("\n\n")) : message;
  });
}

export function instructions(skill: Skill, { outages }: Binding): string {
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
