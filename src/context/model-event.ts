import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { AIMessage } from "@langchain/core/messages";
import { isGraphBubbleUp } from "@langchain/langgraph";
import { versionOf } from "../catalog/version.js";
import { messageOf } from "../util/errors.js";
import type { Step } from "./step.js";

/** Reports a model call as one event, however many attempts it takes. `run` says which model each attempt goes to. */
export async function reportModelCall(
  { emit, state, catalog, config: { signal } }: Step,
  tools: string[],
  run: (onAttempt: (model: BaseChatModel) => void) => Promise<AIMessage>,
): Promise<AIMessage> {
  const startedAt = performance.now();
  const attempts: string[] = [];
  let isReported = false;
  const report = (reply: AIMessage | undefined, result: string): void => {
    if (isReported) return;
    isReported = true;
    emit({
      type: "model_finished",
      model: attempts.at(-1) ?? "",
      ok: reply !== undefined,
      ...(signal?.aborted && { isCancelled: true }),
      milliseconds: Math.round(performance.now() - startedAt),
      retries: Math.max(0, attempts.length - 1),
      inputTokens: reply?.usage_metadata?.input_tokens ?? 0,
      outputTokens: reply?.usage_metadata?.output_tokens ?? 0,
      skills: state.loadedSkills.flatMap((name) => catalog.find(name) ?? []).map(versionOf),
      tools,
      result,
    });
  };
  // At once, since Ctrl-C exits before the call has unwound.
  const cancel = (): void => report(undefined, "");
  signal?.addEventListener("abort", cancel);
  try {
    const reply = await run((model) => attempts.push(nameOf(model)));
    report(reply, reply.text);
    return reply;
  } catch (error) {
    if (!isGraphBubbleUp(error)) report(undefined, messageOf(error));
    throw error;
  } finally {
    signal?.removeEventListener("abort", cancel);
  }
}

function nameOf(model: BaseChatModel): string {
  const { model: name } = model as { model?: unknown };
  return typeof name === "string" ? name : model.getName();
}
