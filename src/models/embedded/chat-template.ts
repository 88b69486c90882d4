import { Template } from "@huggingface/jinja";
import type { ToolDefinition } from "@langchain/core/language_models/base";
import { AIMessage, type BaseMessage, type ToolCall, ToolMessage } from "@langchain/core/messages";
import escapeStringRegexp from "escape-string-regexp";
import type { Conversation } from "./chat-format.js";

/** The call syntax of Hermes, which Qwen3, SmolLM3, Granite and others are trained on. */
export const CALL = {
  tag: "<tool_call>",
  beforeName: '<tool_call>\n{"name": "',
  beforeArguments: '", "arguments": ',
  end: "}\n</tool_call>",
};

/** This template is used if the model's file has no usable one. */
const CHATML = `{% for message in messages %}{{ "<|im_start|>" + message.role + "\\n" + message.content + "<|im_end|>\\n" }}{% endfor %}{{ "<|im_start|>assistant\\n" }}`;

/** Words that SmolLM3's template obeys, and removes, wherever they stand in a system message. */
const TEMPLATE_SWITCHES = ["/think", "/no_think", "/system_override"];

/** A Unicode noncharacter, which no text should hold. The prompt is cut at each one before it is tokenized. */
const CUT = "\uFDD0";

interface TemplateMessage {
  role: string;
  content: string;
  tool_call_id?: string;
  tool_calls?: { id?: string; type: "function"; function: { name: string; arguments: unknown } }[];
}

export interface Vocabulary {
  /** The text of every token that has a meaning of its own, such as `<|im_end|>`. */
  specialTokens: string[];
  bos?: string;
  eos?: string;
}

/** Writes a conversation with the Jinja template that is in a model's file. */
export class ChatTemplate {
  /** Whether the template itself teaches the `<tool_call>` syntax with JSON arguments. */
  readonly teachesTaggedCalls: boolean;
  readonly #template: Template;
  readonly #variables: Record<string, unknown>;
  readonly #reserved: RegExp;
  /** Templates differ in what they can write. What one leaves out is written into the messages' text instead. */
  readonly #writes: { system: boolean; tools: "objects" | "text" | undefined; calls: boolean };

  constructor(source: string | undefined, { specialTokens, bos = "", eos = "" }: Vocabulary) {
    this.#template = parse(source);
    this.#variables = { bos_token: bos, eos_token: eos, add_generation_prompt: true, enable_thinking: false };
    const reserved = [...specialTokens.filter((token) => token.trim().length > 1), ...TEMPLATE_SWITCHES];
    this.#reserved = new RegExp(reserved.map(escapeStringRegexp).join("|"), "g");

    const user = { role: "user", content: "Hello" };
    const tool = {
      type: "function",
      function: { name: "probe", description: "", parameters: { type: "object", properties: {} } },
    };
    const call = { role: "assistant", content: "", tool_calls: [templateCall({ name: "probe", args: {} })] };
    const withObjects = this.#probe([user], [tool]);
    // This Jinja cannot turn an object into a string, as SmolLM3's template asks.
    const withText = this.#probe([user], [spacedJson(tool)]);
    const withCall = this.#probe([user, call, { role: "tool", content: "" }]);
    this.#writes = {
      system: this.#probe([{ role: "system", content: "probe" }, user]).includes("probe"),
      tools: withObjects.includes("probe") ? "objects" : withText.includes("probe") ? "text" : undefined,
      calls: withCall.includes("probe"),
    };
    this.teachesTaggedCalls = /<tool_call>\s*\{"name"/.test(withObjects + withText + withCall);
  }

  /**
   * The prompt, in pieces that must be tokenized one by one. A special token that a message spells out is cut in two,
   * so that no user, skill or tool can end its own message and speak as another role.
   */
  render({ messages, tools }: Conversation): string[] {
    const writes = this.#writes;
    const definitions = this.#escapeSpecialTokens(tools);
    let turns = messages.map((message) => this.#toTemplateMessage(message));
    if (tools.length && !writes.tools) {
      turns.splice(turns[0]?.role === "system" ? 1 : 0, 0, { role: "system", content: describeTools(definitions) });
    }
    if (!writes.system) turns = turns.map((turn) => (turn.role === "system" ? { ...turn, role: "user" } : turn));
    const given = writes.tools === "text" ? definitions.map(spacedJson) : definitions;
    const prompt = this.#render(mergeRuns(turns), writes.tools && tools.length ? given : undefined);
    // Some templates open a thinking block whatever they are told. Closing it at once is how thinking is turned off.
    return prompt.replace(/<think>\s*$/, "<think>\n\n</think>\n\n").split(CUT);
  }

  #toTemplateMessage(message: BaseMessage): TemplateMessage {
    const content = this.#escapeSpecialTokens(message.text);
    if (ToolMessage.isInstance(message)) {
      return this.#writes.calls
        ? { role: "tool", content, tool_call_id: message.tool_call_id }
        : { role: "user", content: `<tool_response>\n${content}\n</tool_response>` };
    }
    if (!AIMessage.isInstance(message)) return { role: message.type === "system" ? "system" : "user", content };
    const calls = this.#escapeSpecialTokens(message.tool_calls ?? []);
    if (calls.length && this.#writes.calls) return { role: "assistant", content, tool_calls: calls.map(templateCall) };
    const written = calls.map(
      ({ name, args }) => CALL.beforeName + name + CALL.beforeArguments + spacedJson(args) + CALL.end,
    );
    return { role: "assistant", content: [content, ...written].filter(Boolean).join("\n") };
  }

  #escapeSpecialTokens<Value>(value: Value): Value {
    const json = JSON.stringify(value).replace(this.#reserved, (word) => word.slice(0, 1) + CUT + word.slice(1));
    return JSON.parse(json);
  }

  #render(messages: TemplateMessage[], tools?: unknown[]): string {
    return this.#template.render({ ...this.#variables, messages, ...(tools && { tools }) });
  }

  /** A template refuses what it does not support by throwing. */
  #probe(messages: TemplateMessage[], tools?: unknown[]): string {
    try {
      return this.#render(messages, tools);
    } catch {
      return "";
    }
  }
}

function parse(source: string | undefined): Template {
  try {
    return new Template(source || CHATML);
  } catch {
    // This Jinja lacks a few statements. Such a model still runs if node-llama-cpp knows its family.
    return new Template(CHATML);
  }
}

function templateCall({ id, name, args }: ToolCall): NonNullable<TemplateMessage["tool_calls"]>[number] {
  return { id, type: "function", function: { name, arguments: args } };
}

/** Many templates demand that the roles alternate. */
function mergeRuns(turns: TemplateMessage[]): TemplateMessage[] {
  const merged: TemplateMessage[] = [];
  for (const turn of turns) {
    const last = merged.at(-1);
    if (last?.role === turn.role && turn.role !== "tool" && !turn.tool_calls) last.content += `\n${turn.content}`;
    else merged.push({ ...turn });
  }
  return merged;
}

/** For a template that knows nothing of tools. Such a model has no syntax of its own, so it gets the commonest one. */
function describeTools(tools: ToolDefinition[]): string {
  return [
    "You can call these functions:",
    `<tools>\n${tools.map(spacedJson).join("\n")}\n</tools>`,
    "Write each call like this:",
    `${CALL.beforeName}the function's name${CALL.beforeArguments}{its arguments}${CALL.end}`,
  ].join("\n");
}

/** JSON with a space after each comma and colon, as Python writes it and as models saw it in training. */
function spacedJson(value: unknown): string {
  return JSON.stringify(value, null, 1).replace(/(,?)\n */g, (_match, comma) => comma && ", ");
}
