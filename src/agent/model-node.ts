import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { takesAddedTools, withAddedTools } from "./added-tools.js";
import type { Binding } from "./binding.js";
import { type Ask, latestSummary, withSummary } from "./compaction.js";
import { marksOf, withMarks } from "./marks.js";
import { callModel, type ModelAccess, type SendRequest } from "./model-call.js";
import { isEmptyReply } from "./reply.js";
import { type ModelRequest, RequestAssembly } from "./request.js";
import { chooseShortlist } from "./shortlist.js";
import type { Step } from "./step.js";
import { withinWindow } from "./within-window.js";

/** Gives the model's next reply, with the binding's instructions and tools in the request. */
export async function modelNode(step: Step, binding: Binding, access: ModelAccess): Promise<AIMessage> {
  const { toolbox, state, emit } = step;
  const { maxModelCalls } = toolbox.config.settings;
  if (callsInTurn(state.messages) >= maxModelCalls)
    return giveUp(step, `Stopped after ${maxModelCalls} model calls in one turn. Send another message to go on.`);

  const assembly = new RequestAssembly(step, binding);
  const shortlist = await chooseShortlist(step, withSummary(assembly.history, latestSummary(state.messages)));
  assembly.shortlist = shortlist;
  // They name files of the operator's, and skills that a role may hide.
  for (const message of toolbox.takeReports())
    emit({ type: "notice", message }, { isPrivate: step.caller !== undefined });

  const send: SendRequest = (chosen, request) =>
    access.send(chosen, takesAddedTools(chosen) ? withAddedTools(request, step, binding) : request);
  const window = access.models.windowOf(access.model);
  const reply = await withinWindow(step, assembly, window, askAside(step, access), (request) =>
    nonEmptyReply(step, { ...access, send }, request),
  );

  const callIds = reply.tool_calls?.map(({ id }) => id as string) ?? [];
  if (callIds.length === 0) reportAnswer(step, binding, reply);
  toolbox.tickets.issue(step.thread, callIds);
  return shortlist ? withMarks(reply, { shortlist }) : reply;
}

function callsInTurn(messages: BaseMessage[]): number {
  const turn = messages.slice(messages.findLastIndex(({ type }) => type === "human") + 1);
  const replies = turn.filter(({ type }) => type === "ai");
  return replies.length + replies.filter((reply) => marksOf(reply).wasRetried).length;
}

/** `nostream` keeps a summary out of what clients show as the answer. */
function askAside(step: Step, access: ModelAccess): Ask {
  const send: SendRequest = (chosen, { messages }) =>
    chosen.invoke(messages, { signal: step.config.signal, tags: ["nostream"] });
  return async (messages) => (await callModel(step, { ...access, send }, { system: "", messages, tools: [] })).text;
}

async function nonEmptyReply(step: Step, access: ModelAccess, request: ModelRequest): Promise<AIMessage> {
  const first = await callModel(step, access, request);
  if (!isEmptyReply(first)) return first;
  const second = await callModel(step, access, request);
  if (!isEmptyReply(second)) return withMarks(second, { wasRetried: true });
  return giveUp(step, "The model gave an empty reply twice. Send another message to go on.");
}

function reportAnswer({ emit, state }: Step, { skills }: Binding, answer: AIMessage): void {
  if (answer.response_metadata.finish_reason === "length")
    emit({ type: "notice", message: "The answer was cut off at the model's output limit." });
  const request = state.messages.findLast(({ type }) => type === "human")?.text ?? "";
  emit({ type: "turn_finished", hasSkill: skills.some((skill) => !skill.always), request });
}

function giveUp({ emit }: Step, message: string): AIMessage {
  emit({ type: "turn_stopped", message });
  return new AIMessage(message);
}
