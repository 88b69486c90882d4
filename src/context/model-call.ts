import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { type AIMessage, mergeMessageRuns } from "@langchain/core/messages";
import { watchCompletions } from "../models/chat-completions.js";
import type { ModelSource } from "../models/model-source.js";
import { messageOf } from "../util/errors.js";
import { withImages } from "./images.js";
import { wellFormed } from "./message-metadata.js";
import { reportModelCall } from "./model-event.js";
import { repairReply } from "./reply.js";
import type { ModelRequest } from "./request.js";
import type { Step } from "./step.js";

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
  const { toolbox, state, emit, config, workspace } = step;
  const { settings } = toolbox.config;
  return reportModelCall(step, request.tools.length ? state.boundTools : [], (onAttempt) =>
    models.retrying(model, { secrets: toolbox.secrets, emit, signal: config.signal }, async (chosen) => {
      onAttempt(chosen);
      const takesImages = settings.modelTakesImages ?? chosen.profile?.imageInputs;
      const messages = (takesImages ? await withImages(request.messages, workspace) : request.messages).map(wellFormed);
      const system = request.system.toWellFormed();
      const { model: watched, seen } = watchCompletions(chosen, messages, settings);
      const reply = await send(watched, { ...request, system, messages }).catch((error) => {
        if (!demandsAlternatingRoles(error)) throw error;
        return send(watched, { ...request, system, messages: mergeMessageRuns(messages) });
      });
      return repairReply(reply, seen.raw, state.messages);
    }),
  );
}

/** Some chat templates refuse two user messages in a row, as follow a summary or a failed turn. */
function demandsAlternatingRoles(error: unknown): boolean {
  return /must alternate|successive user/i.test(messageOf(error));
}
