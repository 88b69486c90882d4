// A model of a few billion parameters cannot manage skills by itself: it loads the wrong one, or answers from memory.
// This folder leads it through a turn instead. It chooses one skill, sees that skill alone, and is held to its tools.
import { randomUUID } from "node:crypto";
import { AIMessage, type BaseMessage, type ToolCall, ToolMessage } from "@langchain/core/messages";
import type { Skill } from "../../catalog/skill.js";
import { requestWords } from "../../search/request-words.js";
import type { Binding } from "../binding.js";
import { copyMessage, withMarks } from "../marks.js";
import type { ModelAccess, SendRequest } from "../model-call.js";
import { newCallId } from "../reply.js";
import { historyOf, type ModelRequest, RequestAssembly } from "../request.js";
import { requestReply } from "../request-reply.js";
import { slashName } from "../slash-command.js";
import type { Step } from "../step.js";
import { type AskModel, questioner } from "./ask.js";
import { chooseSkill } from "./choose-skill.js";
import { inventedArguments, isCallDue, isRepeat, isUnwanted } from "./demanded-calls.js";
import { focusOn } from "./focus.js";
import { focusedLayout } from "./layout.js";
import { currentTurn, type Turn } from "./turn.js";

/** The next reply of a small model. Its choice of a new skill becomes an ordinary `load_skill` call, through the gate. */
export async function smallModelReply(step: Step, binding: Binding, access: ModelAccess): Promise<AIMessage> {
  const history = historyOf(step);
  const turn = currentTurn(history);
  const ask = questioner(step, access);
  const named = turn.chosen === undefined ? skillWithoutChoosing(step, turn) : turn.chosen;
  const skill = named === undefined ? await chooseSkill(step, turn, ask) : step.catalog.find(named ?? "");
  const needsLoad = skill && named === undefined && !binding.skills.includes(skill);
  const reply = needsLoad ? loadCall(skill) : await focusedReply({ step, binding, access, history, turn, ask }, skill);
  return turn.chosen === undefined ? withMarks(reply, { chosen: skill?.name ?? null }) : reply;
}

/** `/name` is the user's own choice, and a message such as "thanks" or "go on" stays with the skill in use. */
function skillWithoutChoosing({ catalog }: Step, { request, previous }: Turn): string | null | undefined {
  return slashName(request, catalog) ?? (hasSubject(request) ? undefined : (previous?.skill ?? null));
}

function hasSubject(request: string): boolean {
  return requestWords(request).length > 0;
}

function loadCall({ name }: Skill): AIMessage {
  return new AIMessage({
    id: randomUUID(),
    content: "",
    tool_calls: [{ id: newCallId(), name: "load_skill", args: { name } }],
  });
}

interface Context {
  step: Step;
  binding: Binding;
  access: ModelAccess;
  history: BaseMessage[];
  turn: Turn;
  ask: AskModel;
}

async function focusedReply(
  { step, binding, access, history, turn, ask }: Context,
  skill: Skill | undefined,
): Promise<AIMessage> {
  const focus = focusOn(step, binding, skill, access.models.windowOf(access.model));
  // The model sees a correction as a call that failed. Neither the call nor its error is stored.
  const corrections: BaseMessage[] = [];
  const request = async (toolChoice?: ModelRequest["toolChoice"], only?: string[]): Promise<AIMessage> => {
    const send: SendRequest = (model, given) => {
      const tools = given.tools.filter(({ function: { name } }) => only?.includes(name) ?? true);
      return access.send(model, { ...given, messages: [...given.messages, ...corrections], tools, toolChoice });
    };
    return firstCallsOnly(
      await requestReply(step, { ...access, send }, new RequestAssembly(step, history, focus, focusedLayout(focus))),
    );
  };

  const isTask = hasSubject(turn.request.replace(/^\s*[/／][\w-]+/, ""));
  let isDue = isTask && (await isCallDue(turn, focus, ask));
  let only: string[] | undefined;
  while (isDue) {
    const reply = await request("required", only);
    const [call] = reply.tool_calls ?? [];
    const tool = call && focus.tools.get(call.name);
    // Some servers, such as Ollama, take no notice of the demand.
    if (!tool) return reply;
    if (isRepeat(call, turn.calls)) {
      const untried = focus.ownTools.filter((name) => !turn.calls.some((made) => made.name === name));
      if (only || untried.length === 0 || untried.length > 2) break;
      only = untried;
      continue;
    }
    if (await isUnwanted(call, tool, turn, ask)) break;
    const invented = await inventedArguments(call, tool, history, turn, ask);
    if (invented.length === 0) return reply;
    isDue = focus.ownTools.length > 1 && corrections.length === 0;
    const remedy = isDue ? "Find it with another tool first." : "Ask the user for it.";
    corrections.push(...failedCall(call, `Error: You made up the ${invented.join(" and ")}. ${remedy}`));
  }
  return request();
}

function failedCall(call: ToolCall, content: string): BaseMessage[] {
  return [
    new AIMessage({ content: "", tool_calls: [call] }),
    new ToolMessage({ tool_call_id: call.id ?? "", name: call.name, content }),
  ];
}

/** A call of a second tool in the same reply usually needs the first one's result, which the model has had to make up. */
function firstCallsOnly(reply: AIMessage): AIMessage {
  const calls = reply.tool_calls ?? [];
  const end = calls.findIndex(({ name }) => name !== calls[0]?.name);
  const kept = calls
    .slice(0, end < 0 ? undefined : end)
    .filter((call, index) => !isRepeat(call, calls.slice(0, index)));
  return kept.length < calls.length ? copyMessage(reply, { tool_calls: kept }) : reply;
}
