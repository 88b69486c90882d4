import { randomInt } from "node:crypto";
import type { ToolDefinition } from "@langchain/core/language_models/base";
import type { ToolChoice } from "@langchain/core/language_models/chat_models";
import { AIMessageChunk } from "@langchain/core/messages";
import { isRecord, jsonOrText } from "../../util/json.js";
import { newCallId } from "../call-id.js";
import type { Conversation } from "./chat-format.js";
import { inputLimit, MAX_ANSWER_TOKENS, overflowError } from "./generation-settings.js";
import type { LoadedChat } from "./load-chat.js";
import { withoutOmitted } from "./tool-schema.js";

/** node-llama-cpp erases the start of a context that is nearly full, so the last few places stay unused. */
const SPARE_TOKENS = 8;

/** `tool_choice` and `response_format` mean what they do in OpenAI's chat completions. */
export interface GenerateOptions {
  maxTokens?: number;
  /** Default: the publisher's. */
  temperature?: number;
  seed?: number;
  stop?: string[];
  tool_choice?: ToolChoice;
  response_format?: { type: "json_schema"; json_schema: { schema: unknown } };
  signal: AbortSignal;
  onText(text: string): void;
}

/** Runs one model call. Text goes to `onText`; the chunk returned has the tool calls and the usage. */
export async function generate(
  { sequence, format, cache, sampling }: LoadedChat,
  conversation: Conversation,
  options: GenerateOptions,
): Promise<AIMessageChunk> {
  const { maxTokens = MAX_ANSWER_TOKENS, response_format, stop = [], signal, onText } = options;
  // JSON for a schema is a decision or a copy, and sampling would only add slips.
  const temperature = options.temperature ?? (response_format ? 0 : sampling.temperature);
  const window = sequence.contextSize;
  const prompt = format.prompt(conversation);
  if (prompt.length > inputLimit(window))
    throw overflowError(`${prompt.length} tokens leave no room for an answer in`, window);

  // Writing starts by evaluating the prompt's last token.
  const reused = await cache.read(prompt.slice(0, -1), signal);
  const outputBefore = sequence.tokenMeter.usedOutputTokens;
  const room = window - prompt.length - SPARE_TOKENS;
  const { calls, reachedMaxTokens } = await format.reply(conversation, prompt, {
    mustCall: demandedTools(conversation.tools, options.tool_choice),
    jsonSchema: response_format?.json_schema.schema,
    maxTokens: Math.min(maxTokens, room),
    // The library's own seed is the time in seconds, so a quick second try would repeat the first.
    sampling: { ...sampling, temperature, seed: options.seed ?? randomInt(2 ** 31) },
    stop,
    signal,
    onText,
  });
  signal.throwIfAborted();
  if (reachedMaxTokens && room < maxTokens) throw overflowError("The answer outgrew", window);

  const outputTokens = sequence.tokenMeter.usedOutputTokens - outputBefore;
  return new AIMessageChunk({
    content: "",
    tool_call_chunks: calls.map(({ name, args }, index) => {
      const schema = conversation.tools.find((tool) => tool.function.name === name)?.function.parameters;
      const parsed = jsonOrText(args);
      const id = newCallId();
      return {
        type: "tool_call_chunk",
        id,
        index,
        name,
        args: isRecord(parsed) ? JSON.stringify(withoutOmitted(parsed, schema)) : args,
      };
    }),
    response_metadata: { finish_reason: reachedMaxTokens ? "length" : calls.length > 0 ? "tool_calls" : "stop" },
    usage_metadata: {
      input_tokens: prompt.length,
      output_tokens: outputTokens,
      total_tokens: prompt.length + outputTokens,
      input_token_details: { cache_read: reused },
    },
  });
}

/** LangChain says "any" where OpenAI says "required". */
function demandedTools(tools: ToolDefinition[], choice: ToolChoice | undefined): ToolDefinition[] | undefined {
  const isAny = choice === "required" || choice === "any";
  const demanded = tools.filter(({ function: { name } }) => isAny || name === choice);
  return demanded.length > 0 ? demanded : undefined;
}
