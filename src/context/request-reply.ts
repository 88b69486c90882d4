import { AIMessage } from "@langchain/core/messages";
import type { Skill } from "../catalog/skill.js";
import { versionOf } from "../catalog/version.js";
import { ContentRefused, ContextTooLong } from "../models/retry.js";
import { byLastUse } from "../thread/binding.js";
import { type Ask, latestSummary, summarise } from "./compaction.js";
import { type MessageMetadata, withAppendedText, withMetadata } from "./message-metadata.js";
import { callModel, type ModelAccess, type SendRequest } from "./model-call.js";
import { isEmptyReply } from "./reply.js";
import type { ModelRequest, RequestAssembly, Step } from "./request.js";

/** The rest of the window is for the reply. */
const USABLE_SHARE = 0.8;
/** When instructions and tools alone take this much, no summary can help. */
const HOPELESS_SHARE = 0.9;
/** When they take more than this of a full request, unused skills go before any message is summarised. */
const CROWDED_SHARE = 0.25;
const MAX_OVERFLOWS = 6;
const NUDGE = "[Note: Your last reply was empty. Go on now: call a tool, or answer the user.]";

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
  const { emit } = step.thread;
  const stored = latestSummary(step.messages);
  const metadata = { ...earlier };
  const drop = (skill: Skill | undefined, reason: string, advice = ""): boolean => {
    if (!skill) return false;
    const note = `The skill "${skill.name}" ${reason}, so it was unloaded.`;
    assembly.dropSkill(skill, note);
    metadata.dropped = [...(metadata.dropped ?? []), skill.name];
    emit({ type: "skill_unloaded", ...versionOf(skill) });
    emit({ type: "notice", message: note + advice });
    return true;
  };
  const dropLargest = (): boolean =>
    drop(
      assembly.largestSkill(),
      "does not fit the model's window",
      " If the window is larger, set SKILLGATE_CONTEXT_TOKENS.",
    );
  const dropUnused = (): boolean => drop(unusedSkill(step, assembly), "has not been used lately and room is short");

  for (let window = statedWindow, overflows = 0; ; ) {
    const limit = window * USABLE_SHARE;
    let request = assembly.build(metadata.summary ?? stored);
    if (request.fixedTokens > statedWindow * HOPELESS_SHARE && (dropUnused() || dropLargest())) continue;
    if (request.tokens > limit) {
      while (request.fixedTokens > limit * CROWDED_SHARE && dropUnused())
        request = assembly.build(metadata.summary ?? stored);
    }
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
      if (isHopeless && !dropLargest()) throw error;
      if (!isHopeless) window = Math.min(window, request.tokens) * 0.7;
    }
  }
}

/** The skill that has been idle longest, if that is since before the previous turn. The last one used always stays. */
function unusedSkill({ thread, messages }: Step, { binding }: RequestAssembly): Skill | undefined {
  const previousTurn = messages.flatMap(({ type }, index) => (type === "human" ? [index] : [])).at(-2) ?? -1;
  // The model could not load a user-only skill again, and an `always` skill would come straight back.
  return byLastUse(thread, binding)
    .slice(0, -1)
    .find(({ skill, usedAt }) => usedAt < previousTurn && !skill.always && !skill.userOnly)?.skill;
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
  // The same request would most likely get the same silence.
  const messages = request.messages.map((message, index, { length }) =>
    index < length - 1 ? message : withAppendedText(message, NUDGE),
  );
  const second = await callModel(step, access, { ...request, messages });
  if (!isEmptyReply(second)) return withMetadata(second, { wasRetried: true });
  return giveUp(step, "The model gave an empty reply twice. Send another message to go on.");
}

export function giveUp({ thread }: Step, message: string): AIMessage {
  thread.emit({ type: "turn_stopped", message });
  return new AIMessage(message);
}
