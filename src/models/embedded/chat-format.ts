import type { ToolDefinition } from "@langchain/core/language_models/base";
import type { BaseMessage } from "@langchain/core/messages";
import type { Token } from "node-llama-cpp";
import type { Sampling } from "./generation-settings.js";

export interface Conversation {
  messages: BaseMessage[];
  tools: ToolDefinition[];
}

export interface ReplyOptions {
  /** The reply must call one of these tools, and say nothing else. */
  mustCall?: ToolDefinition[];
  /** The reply must be JSON of this schema. */
  jsonSchema?: unknown;
  maxTokens: number;
  stop: string[];
  sampling: Sampling;
  signal: AbortSignal;
  onText(text: string): void;
}

export interface Reply {
  /** `args` is JSON, unless the call was cut off. */
  calls: { name: string; args: string }[];
  reachedMaxTokens: boolean;
}

/** How one family of models reads a conversation, and writes its text and tool calls. */
export interface ChatFormat {
  prompt(conversation: Conversation): Token[];
  /** Continues `prompt`, which was made from `conversation`. */
  reply(conversation: Conversation, prompt: Token[], options: ReplyOptions): Promise<Reply>;
}
