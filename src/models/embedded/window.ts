import { ContextOverflowError } from "@langchain/core/errors";

export const DEFAULT_CONTEXT_TOKENS = 16_384;
export const MAX_ANSWER_TOKENS = 2048;

/** How much of a window a prompt may fill; the rest is kept for the answer. */
export function inputLimit(window: number): number {
  return window - Math.min(MAX_ANSWER_TOKENS, Math.ceil(window / 8));
}

export function overflowError(what: string, window: number): ContextOverflowError {
  return new ContextOverflowError(
    `${what} the embedded model's context window of ${window} tokens. ` +
      "Start a new thread, unload a skill or raise SKILLGATE_CONTEXT_TOKENS.",
  );
}
