import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import escapeStringRegexp from "escape-string-regexp";
import { filledBody } from "../../catalog/conventions/fill-in.js";
import type { Skill } from "../../catalog/skill.js";
import { scriptsOf } from "../../catalog/wants-shell.js";
import { modelPath } from "../../tools/file-paths.js";
import { copyMessage } from "../../util/copy-message.js";
import { dateIn } from "../date.js";
import { metadataOf, withAppendedText, withMetadata } from "../message-metadata.js";
import type { Step } from "../request.js";
import { type RequestLayout, withNotes } from "../request.js";
import { argumentHistory, fillContext } from "../skill-arguments.js";
import { documentsOf } from "./documents.js";
import type { Focus } from "./focus.js";

const WITH_SKILL =
  "Follow the instructions above. Take every fact and figure from them or from a tool's result, and never guess one. " +
  "Answer briefly, in the language of the user's message.";
const WITHOUT_SKILL =
  "If the user asks for live or private information that you have not been given, say that you do not have it. " +
  "Answer briefly, in the language of the user's message.";
const MAY_NOT_KNOW = "(If a fact that this needs is not in the text above, say that you do not have it.)";
const NAMED_SKILLS = 30;

/** Puts the skills in focus into the system prompt as plain text, and shows only the calls of the tools in view. */
export function focusedLayout(step: Step, focus: Focus): RequestLayout {
  const { catalog, options } = step.thread;
  return {
    select: (conversation) => withoutOtherCalls(conversation, focus),
    arrange: (conversation, { skills }) => ({
      prompt: [
        ...skills.map((skill) => instructionsOf(skill, focus, step)),
        ...focus.inlined.map(({ path, text }) => `The file ${path} says:\n\n${text.trim()}`),
        ...datesFor(focus, conversation, options.timeZone),
        skills.length ? WITH_SKILL : withoutSkill(catalog.skills),
      ].join("\n\n"),
      messages: withHints(conversation, focus).map(withNotes),
    }),
  };
}

/** The names are there for a user who asks what the assistant can do. */
function withoutSkill(skills: readonly Skill[]): string {
  const names = skills.flatMap(({ name, userOnly }) => (userOnly ? [] : [name]));
  const listed = names.slice(0, NAMED_SKILLS).join(", ") + (names.length > NAMED_SKILLS ? " and more" : "");
  return names.length ? `Your skills, none of which is in use now: ${listed}.\n${WITHOUT_SKILL}` : WITHOUT_SKILL;
}

function instructionsOf(skill: Skill, { outages }: Focus, step: Step): string {
  const outage = outages.has(skill)
    ? `\n\nThe tools for this are unavailable, so tell the user why. ${outages.get(skill)}`
    : "";
  const context = fillContext(step, argumentHistory(skill, step).at(-1));
  return filledBody({ ...skill, body: withFullPaths(skill) }, context).trim() + outage;
}

/** A small model heeds what it has read last, and otherwise answers in the language of the instructions or the results. */
function withHints(conversation: BaseMessage[], { skills, needsCall, inlined, matchingLines }: Focus): BaseMessage[] {
  // If such a skill was the wrong choice, no tool's error will show it, and the model would make the answer up.
  const isInstructionsOnly = skills.some(({ always }) => !always) && !needsCall && inlined.length === 0;
  let isChinese = false;
  return conversation.map((message) => {
    const { type, text } = message;
    if (type === "ai") return message;
    if (type === "human") isChinese = /\p{sc=Han}/u.test(text) && !/[\p{sc=Hiragana}\p{sc=Katakana}]/u.test(text);
    const lines = type === "human" ? matchingLines(text) : [];
    const hints = [
      type === "human" && isInstructionsOnly && MAY_NOT_KNOW,
      lines.length > 0 && `Lines of the files that may be relevant:\n${lines.join("\n")}`,
      isChinese && "（请用中文回答）",
    ];
    return hints.some(Boolean) ? withAppendedText(message, hints.filter(Boolean).join("\n\n")) : message;
  });
}

/** Unless it sees today's date, a small model takes one from its training years. Any other time it is a distraction. */
function datesFor({ tools }: Focus, conversation: BaseMessage[], timeZone: string | undefined): string[] {
  const request = conversation.findLast(({ type }) => type === "human")?.text ?? "";
  const isNeeded = tools.size
    ? [...tools.values()].some(({ parameters }) => /date|yyyy|日期/i.test(JSON.stringify(parameters)))
    : /\b(today|tomorrow|yesterday|date|day|week|month|year)\b|[今明昨后][天日年]|几号|星期|周几|日期/i.test(request);
  const [today, tomorrow] = [0, 1].map((daysAhead) => dateIn(timeZone, daysAhead).replace(/ \(.*/, ""));
  return isNeeded ? [`Today is ${today}. Tomorrow is ${tomorrow}.`] : [];
}

/** Instructions name a file relative to their skill, and a small model copies a path just as it stands. */
function withFullPaths(skill: Skill): string {
  const files = [...documentsOf(skill), ...scriptsOf(skill)];
  if (files.length === 0) return skill.body;
  const relativePath = new RegExp(`(?<![\\w/.-])(?:\\./)?(${files.map(escapeStringRegexp).join("|")})(?![\\w-])`, "g");
  return skill.body.replace(relativePath, (_match, file: string) => modelPath(skill, file));
}

/** A small model imitates the calls that it sees, so those of tools that are out of view go, with their results. */
function withoutOtherCalls(conversation: BaseMessage[], { tools }: Focus): BaseMessage[] {
  const kept: BaseMessage[] = [];
  let hidden = new Map<string | undefined, string>();
  for (const message of conversation) {
    if (AIMessage.isInstance(message) && message.tool_calls?.length) {
      const tool_calls = message.tool_calls.filter(({ name }) => tools.has(name));
      hidden = new Map(message.tool_calls.flatMap(({ id, name }) => (tools.has(name) ? [] : [[id, name]])));
      if (tool_calls.length > 0) kept.push(copyMessage(message, { tool_calls }));
    } else if (!ToolMessage.isInstance(message) || !hidden.has(message.tool_call_id)) {
      kept.push(message);
    } else {
      // What the model was told here still holds, above all that its skill could not be loaded.
      const notes = [
        ...(message.status === "error" || message.name === "unload_skill" ? [message.text] : []),
        ...(metadataOf(message).notes ?? []),
      ];
      const last = kept.at(-1);
      if (last && notes.length)
        kept[kept.length - 1] = withMetadata(last, { notes: [...(metadataOf(last).notes ?? []), ...notes] });
    }
  }
  return kept;
}
