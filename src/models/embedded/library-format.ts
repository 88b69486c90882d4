import type { ToolDefinition } from "@langchain/core/language_models/base";
import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { ChatHistoryItem, ChatModelFunctions, ChatModelResponse, LlamaChat, Token } from "node-llama-cpp";
import type { ChatFormat, Conversation, Reply, ReplyOptions } from "./chat-format.js";
import { overflowError } from "./generation-settings.js";
import { jsonGrammar, MAX_PARALLEL_CALLS } from "./grammar.js";
import { toGrammarSchema } from "./tool-schema.js";

/** For the families with a call syntax of their own that node-llama-cpp knows, such as Llama 3.1, Mistral and gpt-oss. */
export class LibraryFormat implements ChatFormat {
  constructor(private readonly chat: LlamaChat) {}

  prompt({ messages, tools }: Conversation): Token[] {
    const state = {
      chatHistory: toChatHistory(messages),
      availableFunctions: toFunctions(tools),
      documentFunctionParams: true,
    };
    return this.chat.chatWrapper.generateContextState(state).contextText.tokenize(this.chat.model.tokenizer);
  }

  /** The library cannot demand a call, so `mustCall` has no effect. */
  async reply({ messages, tools }: Conversation, _prompt: Token[], options: ReplyOptions): Promise<Reply> {
    const { jsonSchema, maxTokens, stop, sampling, signal, onText } = options;
    const constraint =
      jsonSchema === undefined
        ? { functions: toFunctions(tools), documentFunctionParams: true, maxParallelFunctionCalls: MAX_PARALLEL_CALLS }
        : { grammar: await this.chat.model.llama.createGrammar({ grammar: jsonGrammar(jsonSchema) }) };
    const full = new AbortController();
    const { functionCalls = [], metadata } = await this.chat.generateResponse(toChatHistory(messages), {
      ...constraint,
      ...sampling,
      maxTokens,
      customStopTriggers: stop,
      signal: AbortSignal.any([signal, full.signal]),
      onTextChunk: (text) => signal.aborted || onText(text),
      contextShift: {
        size: 1,
        // The library erases old turns when the window fills, even if this throws. Aborting is the only way to refuse.
        strategy: () => {
          full.abort(overflowError("The answer outgrew", this.chat.context.contextSize));
          return { chatHistory: [{ type: "model", response: [] }] };
        },
      },
    });
    return {
      calls: functionCalls.map(({ functionName, params }) => ({
        name: functionName,
        args: JSON.stringify(params ?? {}),
      })),
      reachedMaxTokens: metadata.stopReason === "maxTokens",
    };
  }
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
 * node-llama-cpp keeps a whole turn (text, calls and their results) in one model item. The history ends with the
 * model item to continue, which is empty after a user's message.
 */
export function toChatHistory(messages: BaseMessage[]): ChatHistoryItem[] {
  const history: ChatHistoryItem[] = [];
  const currentTurn = (): ChatModelResponse["response"] => {
    const last = history.at(-1);
    if (last?.type === "model") return last.response;
    const response: ChatModelResponse["response"] = [];
    history.push({ type: "model", response });
    return response;
  };
  messages.forEach((message, position) => {
    if (AIMessage.isInstance(message)) {
      const turn = currentTurn();
      if (message.text) turn.push(message.text);
      message.tool_calls?.forEach(({ id, name, args }, index) => {
        // Some providers reuse ids from turn to turn, so a call's result is the first one after it.
        const result = messages.find(
          (later, at) => at > position && ToolMessage.isInstance(later) && later.tool_call_id === id,
        );
        turn.push({
          type: "functionCall",
          name,
          params: args,
          result: asValue(result?.text ?? "No result."),
          startsNewChunk: index === 0,
        });
      });
    } else if (!ToolMessage.isInstance(message)) {
      history.push({ type: message.type === "system" ? "system" : "user", text: message.text });
    }
  });
  currentTurn();
  return history;
}

/** Results are written into the prompt as JSON, so JSON text would be escaped twice. Parses only where nothing is lost. */
function asValue(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return JSON.stringify(value) === text ? value : text;
  } catch {
    return text;
  }
}
