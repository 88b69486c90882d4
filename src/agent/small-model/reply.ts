// A model of a few billion parameters cannot manage skills by itself: it loads the wrong one, or answers from memory.
// This folder leads it through a turn instead. It chooses one skill, sees that skill alone, and is held to its tools.
import { randomUUID } from "node:crypto";
import { AIMessage } from "@langchain/core/messages";
import type { Binding } from "../binding.js";
import { withMarks } from "../marks.js";
import type { ModelAccess, SendRequest } from "../model-call.js";
import { newCallId } from "../reply.js";
import { historyOf, RequestAssembly } from "../request.js";
import { requestReply } from "../request-reply.js";
import { slashName } from "../slash-command.js";
import type { Step } from "../step.js";
import { type AskModel, questioner } from "./ask.js";
import { chooseSkill } from "./choose-skill.js";
import { demandCall, firstCallsOnly, type RequestReply } from "./demanded-call.js";
import { isCallDue } from "./due-call.js";
import { focusOn } from "./focus.js";
import { focusedLayout } from "./layout.js";
import { isTask, requestedLoad } from "./named-skill.js";
import { currentTurn, type Turn } from "./turn.js";

/** The next reply of a small model. Its choice of a new skill becomes an ordinary `load_skill` call, through the gate. */
export async function smallModelReply(step: Step, binding: Binding, access: ModelAccess): Promise<AIMessage> {
  const history = historyOf(step);
  const turn = currentTurn(history);
  const ask = questioner(step, access);
  const isFirstReply = turn.chosen === undefined;
  const { name, mayLoad } = isFirstReply ? await choose(step, turn, ask) : { name: turn.chosen, mayLoad: false };
  const skill = name ? step.catalog.find(name) : undefined;
  const withChoice = (reply: AIMessage): AIMessage =>
    isFirstReply ? withMarks(reply, { chosen: skill?.name ?? null }) : reply;
  const isLoaded = binding.skills.some((loaded) => loaded.name === skill?.name);
  if (name && mayLoad && !isLoaded) return withChoice(loadCall(skill?.name ?? name));

  const focus = focusOn(step, binding, isLoaded ? skill : undefined, access.models.windowOf(access.model));
  const request: RequestReply = async (adjust) => {
    const send: SendRequest = (model, given) => access.send(model, adjust(given));
    const assembly = new RequestAssembly(step, history, focus, focusedLayout(focus));
    return firstCallsOnly(await requestReply(step, { ...access, send }, assembly));
  };
  const isDue = isTask(turn.request, step.catalog) && (await isCallDue(turn, focus, ask));
  return withChoice(await (isDue ? demandCall({ turn, history, focus, ask }, request) : request((given) => given)));
}

/** The model chooses unless the user has. A message such as "thanks" or "go on" stays with the skill in use. */
async function choose(step: Step, turn: Turn, ask: AskModel): Promise<{ name?: string; mayLoad: boolean }> {
  const { request, previous } = turn;
  const typed = slashName(request, step.catalog);
  // The `skills` node has already loaded that skill, or said why it could not.
  if (typed) return { name: typed, mayLoad: false };
  const requested = requestedLoad(request);
  if (requested) return { name: requested, mayLoad: true };
  if (!isTask(request, step.catalog)) return { name: previous?.skill, mayLoad: false };
  return { name: (await chooseSkill(step, turn, ask))?.name, mayLoad: true };
}

function loadCall(name: string): AIMessage {
  const tool_calls = [{ id: newCallId(), name: "load_skill", args: { name } }];
  return new AIMessage({ id: randomUUID(), content: "", tool_calls });
}
