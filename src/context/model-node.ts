import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { Binding } from "../thread/binding.js";
import { takesAddedTools, withAddedTools } from "./added-tools.js";
import { latestSummary, withSummary } from "./compaction.js";
import { marksOf, withMarks } from "./message-metadata.js";
import type { ModelAccess, SendRequest } from "./model-call.js";
import { historyOf, RequestAssembly } from "./request.js";
import { giveUp, requestReply } from "./request-reply.js";
import { chooseShortlist } from "./shortlist.js";
import { standardLayout } from "./standard-layout.js";
import type { Step } from "./step.js";

/** Gives the model's next reply, with the binding's instructions and tools in the request. */
export async function modelNode(step: Step, binding: Binding, access: ModelAccess): Promise<AIMessage> {
  const { toolbox, state, emit } = step;
  const { maxModelCalls } = toolbox.config.settings;
  if (callsInTurn(state.messages) >= maxModelCalls)
    return giveUp(step, `Stopped after ${maxModelCalls} model calls in one turn. Send another message to go on.`);

  // Catalog errors contain server paths, and skills that a role may hide, so only the operator sees them.
  for (const message of toolbox.takeReports())
    emit({ type: "notice", message }, { isPrivate: step.caller !== undefined });

  // Imported on first use, because it brings search's stemmer and word segmenter, which a hosted model may never need.
  const isSmall = access.models.isSmall(access.model);
  const getReply = isSmall ? (await import("./small-model/reply.js")).smallModelReply : standardReply;
  const reply = await getReply(step, binding, access);
  const callIds = reply.tool_calls?.map(({ id }) => id as string) ?? [];
  if (callIds.length === 0) reportAnswer(step, binding, reply);
  toolbox.tickets.issue(step.branch, callIds);
  return reply;
}

async function standardReply(step: Step, binding: Binding, access: ModelAccess): Promise<AIMessage> {
  const history = historyOf(step);
  const shortlist = await chooseShortlist(step, withSummary(history, latestSummary(step.state.messages)));
  const assembly = new RequestAssembly(step, history, binding, standardLayout(step, shortlist));
  const send: SendRequest = (chosen, request) =>
    access.send(chosen, takesAddedTools(chosen) ? withAddedTools(request, step, binding) : request);
  const reply = await requestReply(step, { ...access, send }, assembly);
  return shortlist ? withMarks(reply, { shortlist }) : reply;
}

function callsInTurn(messages: BaseMessage[]): number {
  const turn = messages.slice(messages.findLastIndex(({ type }) => type === "human") + 1);
  const replies = turn.filter(({ type }) => type === "ai");
  return replies.length + replies.filter((reply) => marksOf(reply).wasRetried).length;
}

function reportAnswer({ emit, state }: Step, { skills }: Binding, answer: AIMessage): void {
  if (answer.response_metadata.finish_reason === "length")
    emit({ type: "notice", message: "The answer was cut off at the model's output limit." });
  const request = state.messages.findLast(({ type }) => type === "human")?.text ?? "";
  emit({ type: "turn_finished", hasSkill: skills.some((skill) => !skill.always), request });
}
