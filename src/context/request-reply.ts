import { AIMessage } from "@langchain/core/messages";
import type { Ask } from "./compaction.js";
import { type Marks, withMarks } from "./message-metadata.js";
import { callModel, type ModelAccess, type SendRequest } from "./model-call.js";
import { isEmptyReply } from "./reply.js";
import type { ModelRequest, RequestAssembly } from "./request.js";
import type { Step } from "./step.js";
import { withinWindow } from "./within-window.js";

/**
 * Gets the model's reply to a request, which is made to fit the window and is sent again after an empty reply.
 * `earlierMarks` has the summary and the dropped skills of an earlier request in the same step.
 */
export function requestReply(
  step: Step,
  access: ModelAccess,
  assembly: RequestAssembly,
  earlierMarks: Marks = {},
): Promise<AIMessage> {
  const window = access.models.windowOf(access.model);
  const send = (request: ModelRequest): Promise<AIMessage> => nonEmptyReply(step, access, request);
  return withinWindow(step, assembly, window, askAside(step, access), send, earlierMarks);
}

/** For a question outside the conversation. `nostream` keeps the reply out of what clients show as the answer. */
export function askAside(step: Step, access: ModelAccess, callOptions: object = {}): Ask {
  const send: SendRequest = (chosen, { messages }) =>
    chosen.invoke(messages, { ...callOptions, signal: step.config.signal, tags: ["nostream"] });
  return async (messages) => (await callModel(step, { ...access, send }, { system: "", messages, tools: [] })).text;
}

async function nonEmptyReply(step: Step, access: ModelAccess, request: ModelRequest): Promise<AIMessage> {
  const first = await callModel(step, access, request);
  if (!isEmptyReply(first)) return first;
  const second = await callModel(step, access, request);
  if (!isEmptyReply(second)) return withMarks(second, { wasRetried: true });
  return giveUp(step, "The model gave an empty reply twice. Send another message to go on.");
}

export function giveUp({ emit }: Step, message: string): AIMessage {
  emit({ type: "turn_stopped", message });
  return new AIMessage(message);
}
