import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, mergeMessageRuns } from "@langchain/core/messages";
import { messageOf } from "../errors.js";
import { watchCompletions } from "../models/chat-completions.js";
import type { ModelSource } from "../models/model-source.js";
import { takesAddedTools, withAddedTools } from "./added-tools.js";
import { currentBinding } from "./binding.js";
import { type Ask, latestSummary, withSummary } from "./compaction.js";
import { withImages } from "./images.js";
import { marksOf, wellFormed, withMarks } from "./marks.js";
import { reportModelCall } from "./model-event.js";
import { isEmptyReply, repairReply } from "./reply.js";
import { type ModelRequest, RequestAssembly } from "./request.js";
import { chooseShortlist } from "./shortlist.js";
import type { Step } from "./step.js";
import { withinWindow } from "./within-window.js";

/** How an adapter reaches a model. */
export type SendRequest = (model: BaseChatModel, request: ModelRequest) => Promise<AIMessage>;

export async function modelNode(
  step: Step,
  models: ModelSource,
  model: BaseChatModel,
  send: SendRequest,
): Promise<AIMessage> {
  const { toolbox, state, emit, config } = step;
  const { settings } = toolbox.config;
  const turn = state.messages.slice(state.messages.findLastIndex(({ type }) => type === "human") + 1);
  const calls = turn.reduce(
    (sum, message) => sum + (message.type !== "ai" ? 0 : marksOf(message).wasRetried ? 2 : 1),
    0,
  );
  if (calls >= settings.maxModelCalls) {
    return giveUp(
      step,
      `Stopped after ${settings.maxModelCalls} model calls in one turn. Send another message to go on.`,
    );
  }

  const call = (request: ModelRequest, via: SendRequest): Promise<AIMessage> =>
    reportModelCall(step, request.tools.length ? state.boundTools : [], (onAttempt) =>
      models.retrying(model, { secrets: toolbox.secrets, emit, signal: config.signal }, async (chosen) => {
        onAttempt(chosen);
        const takesImages = settings.modelTakesImages ?? chosen.profile?.imageInputs;
        const messages = (takesImages ? await withImages(request.messages, step.workspace) : request.messages).map(
          wellFormed,
        );
        const { model: watched, seen } = watchCompletions(chosen, messages, settings);
        const reply = await via(watched, { ...request, system: request.system.toWellFormed(), messages });
        return repairReply(reply, seen.raw, state.messages);
      }),
    );
  // `nostream` keeps a summary out of what clients show as the answer.
  const ask: Ask = async (messages) =>
    (
      await call({ system: "", messages, tools: [] }, (chosen, request) =>
        chosen.invoke(request.messages, { signal: config.signal, tags: ["nostream"] }),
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
  for (const message of toolbox.takeReports())
    emit({ type: "notice", message }, { isPrivate: step.caller !== undefined });
  const reply = await withinWindow(step, assembly, models.windowOf(model), ask, async (request) => {
    const first = await call(request, sendWithTools);
    const answer = isEmptyReply(first) ? withMarks(await call(request, sendWithTools), { wasRetried: true }) : first;
    return isEmptyReply(answer)
      ? giveUp(step, "The model gave an empty reply twice. Send another message to go on.")
      : answer;
  });
  if (reply.response_metadata.finish_reason === "length" && !reply.tool_calls?.length) {
    emit({ type: "notice", message: "The answer was cut off at the model's output limit." });
  }
  if (!reply.tool_calls?.length) {
    const request = state.messages.findLast(({ type }) => type === "human")?.text ?? "";
    emit({ type: "turn_finished", hasSkill: binding.skills.some((skill) => !skill.always), request });
  }
  toolbox.tickets.issue(step.thread, reply.tool_calls?.map(({ id }) => id as string) ?? []);
  return shortlist ? withMarks(reply, { shortlist }) : reply;
}

function giveUp({ emit }: Step, message: string): AIMessage {
  emit({ type: "turn_stopped", message });
  return new AIMessage(message);
}
