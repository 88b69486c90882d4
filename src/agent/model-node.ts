import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, mergeMessageRuns } from "@langchain/core/messages";
import { messageOf } from "../errors.js";
import { watchCompletions } from "../models/chat-completions.js";
import type { ModelSource } from "../models/model-source.js";
import { ContextTooLong, withRetries } from "../models/retry.js";
import { takesAddedTools, withAddedTools } from "./added-tools.js";
import { currentBinding } from "./binding.js";
import { type Ask, latestSummary, summarise, withSummary } from "./compaction.js";
import { withImages } from "./images.js";
import { withMarks } from "./marks.js";
import { isEmptyReply, repairReply } from "./reply.js";
import { type ModelRequest, RequestAssembly } from "./request.js";
import { chooseShortlist } from "./shortlist.js";
import type { Step } from "./step.js";

/** How an adapter reaches a model. */
export type SendRequest = (model: BaseChatModel, request: ModelRequest) => Promise<AIMessage>;

/** The rest of the window is for the reply. */
const usableShare = 0.8;
const mostOverflows = 4;

export async function modelNode(
  step: Step,
  models: ModelSource,
  model: BaseChatModel,
  send: SendRequest,
): Promise<AIMessage> {
  const { toolbox, state, emit, config } = step;
  const { settings } = toolbox.config;
  const turn = state.messages.slice(state.messages.findLastIndex(({ type }) => type === "human") + 1);
  if (turn.filter(({ type }) => type === "ai").length >= settings.maxModelCalls) {
    return giveUp(
      step,
      `Stopped after ${settings.maxModelCalls} model calls in one turn. Send another message to go on.`,
    );
  }

  const retrying = {
    model,
    fallback: () => models.fallback(),
    retries: settings.modelRetries,
    secrets: toolbox.secrets,
    emit,
    signal: config.signal,
  };
  const call = (request: ModelRequest, via: SendRequest): Promise<AIMessage> =>
    withRetries(retrying, async (chosen) => {
      const takesImages = settings.modelTakesImages ?? chosen.profile?.imageInputs;
      const messages = takesImages ? await withImages(request.messages, step.workspace) : request.messages;
      const { model: watched, seen } = watchCompletions(chosen, messages, settings);
      const reply = await via(watched, { ...request, messages });
      const { input_tokens: inputTokens = 0, output_tokens: outputTokens = 0 } = reply.usage_metadata ?? {};
      emit({ type: "model_finished", inputTokens, outputTokens });
      return repairReply(reply, seen.raw, state.messages);
    });
  // `nostream` keeps a summary out of what clients show as the answer.
  const ask: Ask = async (messages) =>
    (
      await call({ system: "", messages, tools: [] }, (chosen) =>
        chosen.invoke(messages, { signal: config.signal, tags: ["nostream"] }),
      )
    ).text;

  const binding = await currentBinding(step);
  const assembly = new RequestAssembly(step, binding);
  const shortlist = await chooseShortlist(step, withSummary(assembly.history, latestSummary(state.messages)));
  assembly.shortlist = shortlist;
  const sendWithTools: SendRequest = (chosen, request) =>
    send(chosen, takesAddedTools(chosen) ? withAddedTools(request, step, binding) : request).catch((error) => {
      // Some chat templates refuse two user messages in a row, as follow a summary or a failed turn.
      if (!/must alternate|successive user/i.test(messageOf(error))) throw error;
      return send(chosen, { ...request, messages: mergeMessageRuns(request.messages) });
    });
  // They name files of the operator's, and skills that a role may hide.
  for (const message of toolbox.takeReports()) (step.caller ? toolbox.onEvent : emit)?.({ type: "notice", message });
  const reply = await withinWindow(step, assembly, models.windowOf(model), ask, async (request) => {
    const first = await call(request, sendWithTools);
    const answer = isEmptyReply(first) ? await call(request, sendWithTools) : first;
    return isEmptyReply(answer)
      ? giveUp(step, "The model gave an empty reply twice. Send another message to go on.")
      : answer;
  });
  toolbox.tickets.issue(step.thread, reply.tool_calls?.map(({ id }) => id as string) ?? []);
  return shortlist ? withMarks(reply, { shortlist }) : reply;
}

/** Summarises older messages when the request outgrows the window, by our count or by the provider's word. */
async function withinWindow(
  { state, emit }: Step,
  assembly: RequestAssembly,
  statedWindow: number,
  ask: Ask,
  send: (request: ModelRequest) => Promise<AIMessage>,
): Promise<AIMessage> {
  const stored = latestSummary(state.messages);
  let summary = stored;
  for (let window = statedWindow, overflows = 0; ; overflows++) {
    const limit = window * usableShare;
    let request = assembly.build(summary);
    if (request.tokens > limit) {
      const room = Math.max(limit - request.fixedTokens, limit / 5);
      const shorter = await summarise(assembly.history, summary, room, statedWindow, ask);
      if (shorter) emit({ type: "notice", message: "Older messages were summarised to fit the model's window." });
      summary = shorter ?? summary;
      request = assembly.build(summary, room);
    }
    try {
      const reply = await send(request);
      return summary === stored ? reply : withMarks(reply, { summary });
    } catch (error) {
      if (!(error instanceof ContextTooLong) || overflows >= mostOverflows) throw error;
      window = Math.min(window, request.tokens) * 0.7;
      if (request.fixedTokens > request.tokens * 0.9 && overflows > 0) throw error;
    }
  }
}

function giveUp({ emit }: Step, message: string): AIMessage {
  emit({ type: "turn_stopped", message });
  return new AIMessage(message);
}
