import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { AIMessage } from "@langchain/core/messages";
import { isGraphBubbleUp } from "@langchain/langgraph";
import { versionOf } from "../catalog/version.js";
import { exchange } from "../models/exchange.js";
import type { ModelSource } from "../models/model-source.js";
import { messageOf } from "../util/errors.js";
import { withImages } from "./images.js";
import { wellFormed } from "./message-metadata.js";
import { withUnusedId } from "./reply.js";
import type { ModelRequest, Step } from "./request.js";

/** How an adapter reaches a model. */
export type SendRequest = (model: BaseChatModel, request: ModelRequest) => Promise<AIMessage>;

export interface ModelAccess {
  models: ModelSource;
  /** The first choice. After its retries, `models` may turn to the fallback. */
  model: BaseChatModel;
  send: SendRequest;
}

/** One model call, with its retries and its event. The request is made fit for the provider, and the reply to be stored. */
export function callModel(step: Step, { models, model, send }: ModelAccess, request: ModelRequest): Promise<AIMessage> {
  const { settings, services, state, emit, options } = step.thread;
  return reportModelCall(step, request.tools.length ? state.boundTools : [], (onAttempt) =>
    models.retrying(model, { secrets: services.secrets, emit, signal: options.signal }, async (chosen) => {
      onAttempt(chosen);
      // An unknown model is tried with images. If its provider refuses them, `exchange` leaves them out from then on.
      const takesImages = settings.modelTakesImages ?? chosen.profile?.imageInputs ?? true;
      const messages = (await withImages(request.messages, step, takesImages)).map(wellFormed);
      const system = request.system.toWellFormed();
      const toolNames = request.tools.map((tool) => tool.function.name);
      const reply = await exchange(chosen, messages, { settings, toolNames, emit }, (view, fitted) =>
        send(view, { ...request, system, messages: fitted }),
      );
      return withUnusedId(reply, step.messages);
    }),
  );
}

/** Reports a model call as one event, however many attempts it takes. `run` says which model each attempt goes to. */
async function reportModelCall(
  { thread }: Step,
  tools: string[],
  run: (onAttempt: (model: BaseChatModel) => void) => Promise<AIMessage>,
): Promise<AIMessage> {
  const { signal } = thread.options;
  const startedAt = performance.now();
  const attempts: string[] = [];
  let isReported = false;
  const report = (reply: AIMessage | undefined, result: string): void => {
    if (isReported) return;
    isReported = true;
    thread.emit({
      type: "model_finished",
      model: attempts.at(-1) ?? "",
      ok: reply !== undefined,
      ...(signal?.aborted && { isCancelled: true }),
      milliseconds: Math.round(performance.now() - startedAt),
      retries: Math.max(0, attempts.length - 1),
      inputTokens: reply?.usage_metadata?.input_tokens ?? 0,
      outputTokens: reply?.usage_metadata?.output_tokens ?? 0,
      skills: thread.skillsNamed().map(versionOf),
      tools,
      result,
    });
  };
  // A cancel is reported at once, because Ctrl-C exits before the call has unwound.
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
