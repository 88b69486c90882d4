import type { AIMessage } from "@langchain/core/messages";
import { versionOf } from "../catalog/version.js";
import { ContentRefused, ContextTooLong } from "../models/retry.js";
import { type Ask, latestSummary, summarise } from "./compaction.js";
import { type Marks, withMarks } from "./message-metadata.js";
import type { ModelRequest, RequestAssembly } from "./request.js";
import type { Step } from "./step.js";

/** The rest of the window is for the reply. */
const USABLE_SHARE = 0.8;
/** When instructions and tools alone take this much, no summary can help. */
const HOPELESS_SHARE = 0.9;
const MAX_OVERFLOWS = 6;

/** Sends the request, first making it fit the window, by our count or by the provider's word. */
export async function withinWindow(
  { state, emit, catalog }: Step,
  assembly: RequestAssembly,
  statedWindow: number,
  ask: Ask,
  send: (request: ModelRequest) => Promise<AIMessage>,
  earlierMarks: Marks,
): Promise<AIMessage> {
  const stored = latestSummary(state.messages);
  const marks = { ...earlierMarks };
  const dropSkill = (): boolean => {
    const dropped = assembly.dropLargestSkill();
    if (!dropped) return false;
    marks.dropped = [...(marks.dropped ?? []), dropped.name];
    const skill = catalog.find(dropped.name);
    if (skill) emit({ type: "skill_unloaded", ...versionOf(skill) });
    emit({ type: "notice", message: `${dropped.note} If the window is larger, set SKILLGATE_CONTEXT_TOKENS.` });
    return true;
  };

  for (let window = statedWindow, overflows = 0; ; ) {
    const limit = window * USABLE_SHARE;
    let request = assembly.build(marks.summary ?? stored);
    if (request.fixedTokens > statedWindow * HOPELESS_SHARE && dropSkill()) continue;
    if (request.tokens > limit) {
      const room = Math.max(limit - request.fixedTokens, limit / 5);
      const summary = await summarise(assembly.history, marks.summary ?? stored, room, statedWindow, ask);
      if (summary) {
        marks.summary = summary;
        emit({ type: "notice", message: "Older messages were summarised to fit the model's window." });
      }
      request = assembly.build(marks.summary ?? stored, room);
    }
    try {
      const reply = await send(request);
      return Object.keys(marks).length ? withMarks(reply, marks) : reply;
    } catch (error) {
      if (error instanceof ContentRefused && assembly.dropUnanswered()) continue;
      if (!(error instanceof ContextTooLong) || ++overflows > MAX_OVERFLOWS) throw error;
      const isHopeless = request.fixedTokens > request.tokens * HOPELESS_SHARE && overflows > 1;
      if (isHopeless && !dropSkill()) throw error;
      if (!isHopeless) window = Math.min(window, request.tokens) * 0.7;
    }
  }
}
