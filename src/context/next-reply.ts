// This folder decides what the model sees: the list of skills, their instructions, the history and its summary.
import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { Binding } from "../tools/tool.js";
import { takesAddedTools, withAddedTools } from "./added-tools.js";
import { latestSummary, withSummary } from "./compaction.js";
import { dateIn, datesTold } from "./date.js";
import { repairHistory } from "./history.js";
import { withoutLongPastes } from "./long-pastes.js";
import { metadataOf, withMetadata } from "./message-metadata.js";
import type { ModelAccess, SendRequest } from "./model-call.js";
import { checkRepeats } from "./repeated-calls.js";
import type { Step } from "./request.js";
import { RequestAssembly } from "./request.js";
import { giveUp, requestReply } from "./request-reply.js";
import { chooseShortlist } from "./shortlist.js";
import { standardLayout } from "./standard-layout.js";

/** Gives the model's next reply, with the binding's instructions and tools in the request. */
export async function nextReply(step: Step, binding: Binding, access: ModelAccess): Promise<AIMessage> {
  let reply: AIMessage | undefined;
  try {
    reply = await replyOrGiveUp(step, binding, access);
    return reply;
  } finally {
    // An answer, a failure and a cancel all end the turn.
    if (!reply?.tool_calls?.length) await step.thread.endTurn();
  }
}

async function replyOrGiveUp(step: Step, binding: Binding, access: ModelAccess): Promise<AIMessage> {
  const { thread, messages } = step;
  const { maxModelCalls } = thread.options.subagent ?? thread.settings;
  if (callsInTurn(messages) >= maxModelCalls)
    return giveUp(step, `Stopped after ${maxModelCalls} model calls in one turn. Send another message to go on.`);

  const conversation = repairHistory(messages.filter(({ type }) => type !== "system"));
  const window = access.models.windowOf(access.model);
  const { history, isStuck } = checkRepeats(withoutLongPastes(conversation, thread.workspace, window));
  if (isStuck)
    return giveUp(
      step,
      "Stopped, because the model kept making the same calls with the same results. Send another message to go on.",
    );

  // Catalog errors contain server paths, and skills that a role may hide, so only the operator sees them.
  for (const message of thread.services.takeNewProblems())
    thread.emit({ type: "notice", message }, { isPrivate: thread.options.caller !== undefined });

  // Imported on first use, because it brings search's stemmer and word segmenter, which a hosted model may never need.
  const isSmall = access.models.isSmall(access.model);
  const getReply = isSmall ? (await import("./small-model/reply.js")).smallModelReply : standardReply;
  const reply = await getReply(step, history, binding, access);
  const callIds = reply.tool_calls?.map(({ id }) => id as string) ?? [];
  if (callIds.length === 0) reportAnswer(step, binding, reply);
  thread.announceCalls(callIds);
  return reply;
}

async function standardReply(
  step: Step,
  history: BaseMessage[],
  binding: Binding,
  access: ModelAccess,
): Promise<AIMessage> {
  const visible = withSummary(history, latestSummary(step.messages));
  const shortlist = await chooseShortlist(step, visible);
  const today = dateIn(step.thread.options.timeZone);
  const lastTold = datesTold(visible).at(-1) ?? datesTold(step.messages)[0];
  const news = { ...(shortlist && { shortlist }), ...(today !== lastTold && { date: today }) };
  const assembly = new RequestAssembly(step, history, binding, standardLayout(step, today, news));
  const send: SendRequest = (chosen, request) =>
    access.send(chosen, takesAddedTools(chosen) ? withAddedTools(request, step.thread, binding) : request);
  const reply = await requestReply(step, { ...access, send }, assembly);
  return Object.keys(news).length ? withMetadata(reply, news) : reply;
}

function callsInTurn(messages: BaseMessage[]): number {
  const turn = messages.slice(messages.findLastIndex(({ type }) => type === "human") + 1);
  const replies = turn.filter(({ type }) => type === "ai");
  return replies.length + replies.filter((reply) => metadataOf(reply).wasRetried).length;
}

function reportAnswer({ thread: { emit }, messages }: Step, { skills }: Binding, answer: AIMessage): void {
  if (answer.response_metadata.finish_reason === "length")
    emit({ type: "notice", message: "The answer was cut off at the model's output limit." });
  const request = messages.findLast(({ type }) => type === "human")?.text ?? "";
  emit({ type: "turn_finished", hasSkill: skills.some((skill) => !skill.always), request });
}
