import type { ToolDefinition } from "@langchain/core/language_models/base";
import type { LlamaContextSequence, Token } from "node-llama-cpp";
import type { ChatFormat, Conversation, Reply, ReplyOptions } from "./chat-format.js";
import { CALL, type ChatTemplate } from "./chat-template.js";
import { GREEDY } from "./generation-settings.js";
import { callsGrammar, jsonGrammar } from "./grammar.js";
import { ReplyReader } from "./reply-reader.js";
import type { Runtime } from "./runtime.js";

/** Prompts by the model's own template, and holds its `<tool_call>` blocks to a grammar. */
export class TemplateFormat implements ChatFormat {
  constructor(
    private readonly runtime: Runtime,
    private readonly sequence: LlamaContextSequence,
    private readonly template: ChatTemplate,
  ) {}

  prompt(conversation: Conversation): Token[] {
    const { bos, shouldPrependBosToken } = this.sequence.model.tokens;
    const tokens = this.template.render(conversation).flatMap((piece) => this.#tokenize(piece));
    return shouldPrependBosToken && bos !== null && tokens[0] !== bos ? [bos, ...tokens] : tokens;
  }

  async reply({ tools }: Conversation, prompt: Token[], options: ReplyOptions): Promise<Reply> {
    const { mustCall, jsonSchema, onText } = options;
    if (mustCall) return this.#writeCalls(prompt, mustCall, options);

    const reader = new ReplyReader(
      options.stop,
      tools.map((tool) => tool.function.name),
      onText,
    );
    const grammar = jsonSchema === undefined ? undefined : jsonGrammar(jsonSchema);
    const written = await this.#write(prompt, grammar, options, (piece) => reader.add(piece));
    const text = reader.end();
    if (!reader.opensCall) return { calls: [], reachedMaxTokens: written >= options.maxTokens };
    // However the model opened its call, it goes on from the proper opening.
    const beforeCall = [...prompt, ...this.#tokenize(text && `${text}\n`)];
    return this.#writeCalls(beforeCall, tools, { ...options, maxTokens: options.maxTokens - written });
  }

  async #writeCalls(prompt: Token[], tools: ToolDefinition[], options: ReplyOptions): Promise<Reply> {
    const opening = this.#tokenize(CALL.beforeName);
    let text = "";
    // Arguments are mostly copied from the conversation, and sampling would only add slips.
    const limits = { ...options, sampling: GREEDY, maxTokens: options.maxTokens - opening.length };
    const written = await this.#write([...prompt, ...opening], callsGrammar(tools), limits, (piece) => {
      text += piece;
      // A small model that has written a call twice would go on repeating it.
      const finished = callTexts(text).filter((call) => call.endsWith(CALL.end));
      return new Set(finished).size === finished.length;
    });
    const calls = [...new Set(callTexts(text))].flatMap((call) => {
      const nameEnd = call.indexOf(CALL.beforeArguments);
      const end = call.lastIndexOf(CALL.end);
      const args = call.slice(nameEnd + CALL.beforeArguments.length, end < 0 ? undefined : end);
      return nameEnd < 0 ? [] : [{ name: call.slice(0, nameEnd), args: args || "{" }];
    });
    return { calls, reachedMaxTokens: written >= limits.maxTokens };
  }

  /** Continues the prompt until the model ends its turn or `onPiece` returns false. Returns the number of tokens. */
  async #write(
    prompt: Token[],
    grammar: string | undefined,
    { maxTokens, sampling, signal }: ReplyOptions,
    onPiece: (piece: string) => boolean,
  ): Promise<number> {
    const { sequence, runtime } = this;
    const { model } = sequence;
    if (maxTokens <= 0) return 0;
    const grammarEvaluationState = grammar
      ? new runtime.LlamaGrammarEvaluationState({ model, grammar: await model.llama.createGrammar({ grammar }) })
      : undefined;
    // The prompt's last token is always evaluated here, because that is what gives the first new one.
    await sequence.adaptStateToTokens(prompt.slice(0, -1), false);
    const tokens: Token[] = [];
    let shown = 0;
    for await (const token of sequence.evaluate(prompt.slice(sequence.nextTokenIndex), {
      ...sampling,
      grammarEvaluationState,
    })) {
      signal.throwIfAborted();
      tokens.push(token);
      const piece = model.detokenize(tokens.slice(shown), true, tokens.slice(0, shown));
      // One Chinese character may take several tokens.
      if (!piece.endsWith("\uFFFD")) {
        shown = tokens.length;
        if (!onPiece(piece)) break;
      }
      if (tokens.length >= maxTokens) break;
    }
    return tokens.length;
  }

  #tokenize(text: string): Token[] {
    return this.sequence.model.tokenize(text, true, "trimLeadingSpace");
  }
}

/** JSON strings hold no raw line break, so this separator cannot occur inside a call. */
function callTexts(written: string): string[] {
  return written.split(`\n${CALL.beforeName}`);
}
