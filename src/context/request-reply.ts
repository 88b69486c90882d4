import { AIMessage } from "@langchain/core/messages";
import { versionOf } from "../catalog/version.js";
import { ContentRefused, ContextTooLong } from "../models/retry.js";
import { type Ask, latestSummary, summarise } from "./compaction.js";
import { type MessageMetadata, withMetadata } from "./message-metadata.js";
import { callModel, type ModelAccess, type SendRequest } from "./model-call.js";
import { isEmptyReply } from "./reply.js";
import type { ModelRequest, RequestAssembly, Step } from "./request.js";

/** The rest of the window is for the reply. */
const USABLE_SHARE = 0.8;
/** When instructions and tools alone take this much, no summary can help. */
const HOPELESS_SHARE = 0.9;
const MAX_OVERFLOWS = 6;

/**
 * Gets the model's reply to a request, which is first made to fit the window, by our count or by the provider's word.
 * `earlier` has the summary and the dropped skills of an earlier request in the same step.
 */
export async function requestReply(
  step: Step,
  access: ModelAccess,
  assembly: RequestAssembly,
  earlier: MessageMetadata = {},
): Promise<AIMessage> {
  const statedWindow = access.models.windowOf(access.model);
  const ask = askAside(step, access);
  const { emit, catalog } = step.thread;
  const stored = latestSummary(step.messages);
  const metadata = { ...earlier };
  const dropSkill = (): boolean => {
    const dropped = assembly.dropLargestSkill();
    if (!dropped) return false;
    metadata.dropped = [...(metadata.dropped ?? []), dropped.name];
    const skill = catalog.find(dropped.name);
    if (skill) emit({ type: "skill_unloaded", ...versionOf(skill) });
    emit({ type: "notice", message: `${dropped.note} If the window is larger, set SKILLGATE_CONTEXT_TOKENS.` });
    return true;
  };

  for (let window = statedWindow, overflows = 0; ; ) {
    const limit = window * USABLE_SHARE;
    let request = assembly.build(metadata.summary ?? stored);
    if (request.fixedTokens > statedWindow * HOPELESS_SHARE && dropSkill()) continue;
    if (request.tokens > limit) {
      const room = Math.max(limit - request.fixedTokens, limit / 5);
      const summary = await summarise(assembly.history, metadata.summary ?? stored, room, statedWindow, ask);
      if (summary) {
        metadata.summary = summary;
        emit({ type: "notice", message: "Older messages were summarised to fit the model's window." });
      }
      request = assembly.build(metadata.summary ?? stored, room);
    }
    try {
      const reply = await nonEmptyReply(step, access, request);
      return Object.keys(metadata).length ? withMetadata(reply, metadata) : reply;
    } catch (error) {
      if (error instanceof ContentRefused && assembly.dropUnanswered()) continue;
      if (!(error instanceof ContextTooLong) || ++overflows > MAX_OVERFLOWS) throw error;
      const isHopeless = request.fixedTokens > request.tokens * HOPELESS_SHARE && overflows > 1;
      if (isHopeless && !dropSkill()) throw error;
      if (!isHopeless) window = Math.min(window, request.tokens) * 0.7;
    }
  }
}

/** For a question outside the conversation. `nostream` keeps the reply out of what clients show as the answer. */
export function askAside(step: Step, access: ModelAccess, callOptions: object = {}): Ask {
  const send: SendRequest = (chosen, { messages }) =>
    chosen.invoke(messages, { ...callOptions, signal: step.thread.options.signal, tags: ["nostream"] });
  return async (messages) => (await callModel(step, { ...access, send }, { system: "", messages, tools: [] })).text;
}

async function nonEmptyReply(step: Step, access: ModelAccess, request: ModelRequest): Promise<AIMessage> {
  const first = await callModel(step, access, request);
  if (!isEmptyReply(first)) return first;
  const second = await callModel(step, access, request);
  if (!isEmptyReply(second)) return withMetadata(second, { wasRetried: true });
  return giveUp(step, "The model gave an empty reply twice. Send another message to go on.");
}

export function giveUp({ thread }: Step, message: string): AIMessage {
  thread.emit({ type: "turn_stopped", message });
  return new AIMessage(message);
}
