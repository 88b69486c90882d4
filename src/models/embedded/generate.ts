import { randomUUID } from "node:crypto";
import { ContextOverflowError } from "@langchain/core/errors";
import type { ToolDefinition } from "@langchain/core/language_models/base";
import { AIMessageChunk, type BaseMessage } from "@langchain/core/messages";
import type { ChatModelFunctions, LlamaChat, LlamaContextSequence, Token } from "node-llama-cpp";
import { toChatHistory } from "./chat-history.js";
import { toGrammarSchema, withoutOmitted } from "./tool-grammar.js";

const MAX_ANSWER_TOKENS = 2048;
const MAX_PARALLEL_CALLS = 8;
const PROMPT_BATCH_TOKENS = 128;

interface GenerateRequest {
  messages: BaseMessage[];
  tools: ToolDefinition[];
  maxTokens?: number;
  stop?: string[];
  signal: AbortSignal;
  onText(text: string): void;
}

/** How much of a window a prompt may fill; the rest is kept for the answer. */
export function inputLimit(window: number): number {
  return window - Math.min(MAX_ANSWER_TOKENS, Math.ceil(window / 8));
}

/** Runs one model call. Text goes to `onText`; the chunk returned has the tool calls and the usage. */
export async function generate(chat: LlamaChat, request: GenerateRequest): Promise<AIMessageChunk> {
  const { sequence, chatWrapper, model } = chat;
  const window = chat.context.contextSize;
  const history = toChatHistory(request.messages);
  const functions = toFunctions(request.tools);
  const prompt = chatWrapper
    .generateContextState({ chatHistory: history, availableFunctions: functions, documentFunctionParams: true })
    .contextText.tokenize(model.tokenizer);
  const overflow = (what: string): ContextOverflowError =>
    new ContextOverflowError(
      `${what} the embedded model's context window of ${window} tokens. ` +
        "Start a new thread, unload a skill or raise SKILLGATE_CONTEXT_TOKENS.",
    );
  if (prompt.length > inputLimit(window)) throw overflow(`${prompt.length} tokens leave no room for an answer in`);

  const reused = await evaluatePrompt(sequence, prompt, request.signal);
  const outputBefore = sequence.tokenMeter.usedOutputTokens;
  const full = new AbortController();
  const signal = AbortSignal.any([request.signal, full.signal]);
  const response = await chat.generateResponse(history, {
    functions,
    documentFunctionParams: true,
    maxParallelFunctionCalls: MAX_PARALLEL_CALLS,
    maxTokens: request.maxTokens ?? MAX_ANSWER_TOKENS,
    customStopTriggers: request.stop,
    signal,
    onTextChunk: (text) => signal.aborted || request.onText(text),
    contextShift: {
      size: 1,
      // The library erases old turns when the window fills, even if this throws. Aborting is the only way to refuse.
      strategy: () => {
        full.abort(overflow("The answer outgrew"));
        return { chatHistory: [{ type: "model", response: [] }] };
      },
    },
  });
  signal.throwIfAborted();

  const calls = response.functionCalls ?? [];
  const outputTokens = sequence.tokenMeter.usedOutputTokens - outputBefore;
  const ending = response.metadata.stopReason === "maxTokens" ? "length" : "stop";
  return new AIMessageChunk({
    content: "",
    tool_call_chunks: calls.map(({ functionName: name, params }, index) => {
      const schema = request.tools.find((tool) => tool.function.name === name)?.function.parameters;
      const args = JSON.stringify(withoutOmitted(params ?? {}, schema));
      return { type: "tool_call_chunk", id: `call_${randomUUID().replaceAll("-", "")}`, index, name, args };
    }),
    response_metadata: { finish_reason: calls.length > 0 ? "tool_calls" : ending },
    usage_metadata: {
      input_tokens: prompt.length,
      output_tokens: outputTokens,
      total_tokens: prompt.length + outputTokens,
      input_token_details: { cache_read: reused },
    },
  });
}

function toFunctions(tools: ToolDefinition[]): ChatModelFunctions {
  return Object.fromEntries(
    tools.map(({ function: { name, description, parameters } }) => [
      name,
      { description, params: toGrammarSchema(parameters ?? { type: "object", properties: {} }) },
    ]),
  );
}

/**
 * Reads the part of the prompt that the last call did not, and returns how many tokens that saved. The library would
 * do the same, but deaf to the signal, and on a CPU a long prompt takes minutes.
 */
async function evaluatePrompt(sequence: LlamaContextSequence, prompt: Token[], signal: AbortSignal): Promise<number> {
  // Generation starts by evaluating the last token.
  const tokens = prompt.slice(0, -1);
  await sequence.adaptStateToTokens(tokens, false);
  const reused = sequence.nextTokenIndex;
  for (let start = reused; start < tokens.length; start += PROMPT_BATCH_TOKENS) {
    signal.throwIfAborted();
    await sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(start, start + PROMPT_BATCH_TOKENS));
  }
  return reused;
}
