import { randomUUID } from "node:crypto";
import type { CallbackManagerForLLMRun } from "@langchain/core/callbacks/manager";
import {
  BaseChatModel,
  type BaseChatModelCallOptions,
  type BindToolsInput,
} from "@langchain/core/language_models/chat_models";
import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import type { ChatResult } from "@langchain/core/outputs";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";

/** One model call, as the model saw it. */
export interface RecordedCall {
  messages: BaseMessage[];
  /** The names of the bound tools. */
  tools: string[];
  /** The text of all messages, joined. */
  text: string;
}

export interface ScriptedReply {
  text?: string;
  calls?: { name: string; args?: Record<string, unknown> }[];
  /** Exactly these tools must be bound for this call, in any order. */
  expectTools?: string[];
}

type Reply = string | ScriptedReply | AIMessage;
export type ScriptStep = Reply | ((call: RecordedCall) => Reply | Promise<Reply>);

interface CallOptions extends BaseChatModelCallOptions {
  toolNames?: string[];
}

/** A model that plays a script, records what it was sent, and fails when the run differs from the script. */
export class ScriptedModel extends BaseChatModel<CallOptions> {
  readonly calls: RecordedCall[] = [];
  private readonly steps: ScriptStep[];
  private failure: unknown;

  constructor(steps: readonly ScriptStep[]) {
    super({});
    this.steps = [...steps];
  }

  /** Adds steps to the end of the script. */
  add(...steps: ScriptStep[]): this {
    this.steps.push(...steps);
    return this;
  }

  /** Throws if a step is unused, or if a call broke the script and the agent swallowed the error. */
  assertDone(): void {
    if (this.failure) throw this.failure;
    if (this.steps.length) throw new Error(`${this.steps.length} scripted step(s) were never used.`);
  }

  override bindTools(tools: BindToolsInput[]): ReturnType<NonNullable<BaseChatModel<CallOptions>["bindTools"]>> {
    return this.withConfig({ toolNames: tools.map((tool) => convertToOpenAITool(tool).function.name) });
  }

  _llmType(): string {
    return "scripted";
  }

  async _generate(messages: BaseMessage[], options: CallOptions, run?: CallbackManagerForLLMRun): Promise<ChatResult> {
    const call = { messages, tools: options.toolNames ?? [], text: messages.map((message) => message.text).join("\n") };
    this.calls.push(call);
    const step = this.steps.shift() ?? this.fail(`was not in the script. Its last message: ${messages.at(-1)?.text}`);
    const message = this.toMessage(typeof step === "function" ? await step(call) : step, call);
    if (message.text) await run?.handleLLMNewToken(message.text);
    return { generations: [{ message, text: message.text }] };
  }

  private toMessage(reply: Reply, call: RecordedCall): AIMessage {
    if (AIMessage.isInstance(reply)) return reply;
    const { text = "", calls = [], expectTools } = typeof reply === "string" ? { text: reply } : reply;
    const [expected, bound] = [expectTools, call.tools].map((names) => names?.toSorted().join(", "));
    if (expectTools && expected !== bound) this.fail(`had the tools [${bound}], not [${expected}].`);
    const toolCalls = calls.map(({ name, args = {} }) => ({ id: `call_${randomUUID()}`, name, args }));
    return new AIMessage({ content: text, tool_calls: toolCalls });
  }

  private fail(problem: string): never {
    this.failure = new Error(`Model call ${this.calls.length} ${problem}`);
    throw this.failure;
  }
}

export function scriptedModel(steps: readonly ScriptStep[] = []): ScriptedModel {
  return new ScriptedModel(steps);
}

/** A step that calls one tool. */
export function call(name: string, args: Record<string, unknown> = {}): ScriptedReply {
  return { calls: [{ name, args }] };
}
