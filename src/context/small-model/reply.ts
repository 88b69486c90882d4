// A model of a few billion parameters cannot manage skills by itself: it loads the wrong one, or answers from memory.
// This folder leads it through a turn instead. It chooses one skill, sees that skill alone, and is held to its tools.
import { randomUUID } from "node:crypto";
import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import type { Skill } from "../../catalog/skill.js";
import { newCallId } from "../../models/call-id.js";
import { calledSkills } from "../../thread/slash-command.js";
import type { Binding } from "../../tools/tool.js";
import { type MessageMetadata, metadataOf, withAppendedText, withMetadata } from "../message-metadata.js";
import type { ModelAccess, SendRequest } from "../model-call.js";
import type { Step } from "../request.js";
import { RequestAssembly } from "../request.js";
import { requestReply } from "../request-reply.js";
import { type AskModel, questioner } from "./ask.js";
import { chooseSkill } from "./choose-skill.js";
import { demandCall, freeReply, type RequestReply } from "./demanded-call.js";
import { isCallDue } from "./due-call.js";
import { type Focus, focusOn } from "./focus.js";
import { focusedLayout } from "./layout.js";
import { isTask, type SkillCommand, skillCommandIn } from "./named-skill.js";
import { currentTurn, type Turn } from "./turn.js";

const ONLY_LOADED = "[Note: The skill is now loaded. Say so in one short sentence, and ask what the user needs.]";

/** The skill for a turn, and the call that must come first, if any. */
interface Choice {
  skill?: Skill;
  command?: SkillCommand;
}

/** The next reply of a small model. Its choice of a new skill becomes an ordinary `load_skill` call, through the gate. */
export async function smallModelReply(
  step: Step,
  history: BaseMessage[],
  binding: Binding,
  access: ModelAccess,
): Promise<AIMessage> {
  const turn = currentTurn(history, binding.skills);
  const ask = questioner(step, access);
  const isFirstReply = turn.chosen === undefined;
  const { skill, command }: Choice = isFirstReply
    ? await choose(step, turn, ask)
    : { skill: step.thread.catalog.find(turn.chosen ?? "") };
  const withChoice = (reply: AIMessage): AIMessage =>
    isFirstReply ? withMetadata(reply, { chosen: skill?.name ?? null }) : reply;
  const loaded = binding.skills.find(({ name }) => name === skill?.name);
  if (command && !loaded) return withChoice(callOf(command));

  const focus = focusOn(step.thread, binding, turn, loaded, access.models.windowOf(access.model));
  const context = { turn, history, focus, ask, request: requester(step, access, history, focus) };
  // A bare `/name` may be a whole request, but "load the skill" is not, and with tools at hand the model would invent one.
  if (loaded && skillCommandIn(turn.request, step.thread.catalog)) {
    return withChoice(
      await context.request((plain) => ({ ...plain, tools: [], messages: withLastNote(plain.messages, ONLY_LOADED) })),
    );
  }
  const isDue = isTask(turn.request, step.thread.catalog) && (await isCallDue(turn, focus, ask));
  return withChoice(await (isDue ? demandCall(context) : freeReply(context)));
}

/** The model chooses unless the user has. A message such as "thanks" or "go on" stays with the skill in use. */
async function choose(step: Step, turn: Turn, ask: AskModel): Promise<Choice> {
  const { catalog } = step.thread;
  const { request, previous } = turn;
  // The `skills` node has already loaded this skill, or said why it could not.
  const [typed] = calledSkills(request, catalog);
  if (typed) return { skill: typed };
  const command = skillCommandIn(request, catalog);
  if (command) return { command, skill: command.tool === "load_skill" ? catalog.find(command.name) : undefined };
  if (!isTask(request, catalog)) return { skill: previous?.isLatest ? catalog.find(previous.skill) : undefined };
  const skill = await chooseSkill(step.thread, turn, ask);
  return { skill, command: skill && { tool: "load_skill", name: skill.name } };
}

function withLastNote(messages: BaseMessage[], note: string): BaseMessage[] {
  return messages.map((message, index) => (index === messages.length - 1 ? withAppendedText(message, note) : message));
}

function callOf({ tool, name }: SkillCommand): AIMessage {
  return new AIMessage({
    id: randomUUID(),
    content: "",
    tool_calls: [{ id: newCallId(), name: tool, args: { name } }],
  });
}

/** A step may ask for several replies and keep only the last. What made an earlier one fit the window holds for that one too. */
function requester(step: Step, access: ModelAccess, history: BaseMessage[], focus: Focus): RequestReply {
  const assembly = new RequestAssembly(step, history, focus, focusedLayout(step, focus));
  let fitting: MessageMetadata = {};
  return async (adjust) => {
    const send: SendRequest = (model, request) => access.send(model, adjust(request));
    const reply = await requestReply(step, { ...access, send }, assembly, fitting);
    const { summary, dropped } = metadataOf(reply);
    fitting = { ...(summary && { summary }), ...(dropped && { dropped }) };
    return reply;
  };
}
