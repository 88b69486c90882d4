import type { ToolDefinition } from "@langchain/core/language_models/base";
import type { BaseMessage } from "@langchain/core/messages";
import type { Skill } from "../catalog/skill.js";
import type { ThreadSkills } from "../thread/thread-skills.js";
import type { Binding, Tool } from "../tools/tool.js";
import { estimateTokens } from "../util/tokens.js";
import { shortenResults, totalTokens, withSummary } from "./compaction.js";
import { folderInstructions } from "./folder-instructions.js";
import { metadataOf, type Summary, withAppendedText, withNote } from "./message-metadata.js";
import { simpleSchema } from "./simple-schema.js";

const REDACTION_NOTE =
  "[redacted] hides a real secret. If you write this text back, keep that marker exactly as it stands.";

/** A thread and its conversation, as one step of the agent finds them. */
export interface Step {
  thread: ThreadSkills;
  messages: BaseMessage[];
}

export interface ModelRequest {
  system: string;
  messages: BaseMessage[];
  tools: ToolDefinition[];
  /** Set only for a small model, since some hosted providers refuse it. */
  toolChoice?: "required";
}

/** How a request shows the skills to the model. */
export interface RequestLayout {
  /** Leaves out the messages that the model is not to see. */
  select?(conversation: BaseMessage[]): BaseMessage[];
  /** Gives the skills' part of the system prompt, and the conversation with whatever belongs inside it. */
  arrange(conversation: BaseMessage[], binding: Binding): { prompt: string; messages: BaseMessage[] };
}

/** The one place where a request is put together. Stored history is never changed by it. */
export class RequestAssembly {
  readonly #hostPrompts: (string | undefined)[];

  constructor(
    { thread, messages }: Step,
    public history: BaseMessage[],
    public binding: Binding,
    private readonly layout: RequestLayout,
  ) {
    // Some chat templates allow a single system message, at the start.
    const systemTexts = messages.filter(({ type }) => type === "system").map((message) => message.text);
    this.#hostPrompts = [thread.settings.systemPrompt, ...new Set(systemTexts), folderInstructions(thread)];
  }

  /** The skill whose instructions and tools cost most. */
  largestSkill(): Skill | undefined {
    const { skills, toolsBySkill } = this.binding;
    const cost = (skill: Skill): number =>
      estimateTokens(
        skill.body +
          JSON.stringify(toolsBySkill.get(skill)?.map(({ description, parameters }) => [description, parameters])),
      );
    return skills.toSorted((a, b) => cost(b) - cost(a))[0];
  }

  /** Leaves out the skill, with the tools that no other skill gives, and tells the model why. */
  dropSkill(dropped: Skill, note: string): void {
    const { tools, toolsBySkill } = this.binding;
    const skills = this.binding.skills.filter((skill) => skill !== dropped);
    const gives = (skill: Skill, tool: Tool): boolean =>
      toolsBySkill.get(skill)?.some(({ id }) => id === tool.id) === true;
    const stays = (tool: Tool): boolean => !gives(dropped, tool) || skills.some((skill) => gives(skill, tool));
    this.binding = { ...this.binding, skills, tools: new Map([...tools].filter(([, tool]) => stays(tool))) };
    this.history = this.history.map((message, index, { length }) =>
      index < length - 1 ? message : withNote(message, note),
    );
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
    conversation = this.layout.select?.(conversation) ?? conversation;
    if (totalTokens(conversation) > room) conversation = shortenResults(conversation, room);
    const { prompt, messages } = this.layout.arrange(conversation, this.binding);
    const system = [...this.#hostPrompts, prompt].filter(Boolean).join("\n\n");
    const tools = [...this.binding.tools].map(
      ([name, tool]): ToolDefinition => ({
        type: "function",
        function: { name, description: descriptionOf(tool, name), parameters: simpleSchema(tool.parameters) },
      }),
    );
    const tokens = estimateTokens(system + JSON.stringify(tools)) + totalTokens(messages);
    return {
      system,
      messages,
      tools,
      tokens,
      fixedTokens: tokens - totalTokens(conversation),
    };
  }
}

/** Skills and our own notes speak of a built-in tool by its usual name, which a host's tool may have taken. */
function descriptionOf({ description, isBuiltIn, name }: Tool, boundName: string): string {
  const hint = isBuiltIn && name !== boundName ? ` Use this one where a skill or a note says ${name}.` : "";
  return description.toWellFormed() + hint;
}

/** Adds the notes that the model was given at this message. */
export function withNotes(message: BaseMessage): BaseMessage {
  const { notes: told = [], isRedacted } = metadataOf(message);
  const notes = [...told, ...(isRedacted ? [REDACTION_NOTE] : [])].map((note) => `[Note: ${note}]`);
  return notes.length ? withAppendedText(message, notes.join("\n\n")) : message;
}
