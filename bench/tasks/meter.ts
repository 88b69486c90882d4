import { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { ChatGeneration, LLMResult } from "@langchain/core/outputs";
import type { Call } from "./task.js";

const MAX_STEPS = 8;

export interface Usage {
  modelCalls: number;
  /** These are the input tokens that did not come from the cache. */
  tokensRead: number;
  tokensWritten: number;
}

/** Watches the model itself for one turn, so that every contender is counted and limited in the same way. */
export class Meter extends BaseCallbackHandler {
  override readonly name = "meter";
  override readonly awaitHandlers = true;
  readonly usage: Usage = { modelCalls: 0, tokensRead: 0, tokensWritten: 0 };
  readonly calls: Call[] = [];
  #steps = 0;
  readonly #overLimit = new AbortController();

  /** `seen` collects the text that the model is sent, apart from its own replies. */
  constructor(private readonly seen: Set<string>) {
    super();
  }

  /** Aborts when the turn asks for one step too many. */
  get signal(): AbortSignal {
    return this.#overLimit.signal;
  }

  override handleChatModelStart(
    _model: unknown,
    requests: BaseMessage[][],
    ...[, , extra]: [string, string?, { options?: object }?]
  ): void {
    // A short question that is held to a schema takes time and tokens like any call, but is no step of the agent's loop.
    const isQuestion = "response_format" in (extra?.options ?? {});
    if (!isQuestion && this.#steps++ === MAX_STEPS) {
      this.#overLimit.abort(new Error(`The turn needed more than ${MAX_STEPS} steps.`));
      return;
    }
    this.usage.modelCalls += 1;
    for (const message of requests.flat()) if (message.type !== "ai") this.seen.add(message.text);
  }

  override handleLLMEnd({ generations }: LLMResult): void {
    for (const { message } of generations.flat() as ChatGeneration[]) {
      const { tool_calls: calls = [], usage_metadata: usage } = message as AIMessage;
      this.calls.push(...calls.map(({ name, args }) => ({ name, args })));
      this.usage.tokensRead += (usage?.input_tokens ?? 0) - (usage?.input_token_details?.cache_read ?? 0);
      this.usage.tokensWritten += usage?.output_tokens ?? 0;
    }
  }
}
