import type { BaseMessage } from "@langchain/core/messages";
import { type FillContext, filledBody } from "../catalog/conventions/fill-in.js";
import type { Skill } from "../catalog/skill.js";
import { argumentsFor, taskArguments } from "../thread/slash-command.js";
import { splitFileNames } from "./attached-files.js";
import { loadPlaces } from "./message-metadata.js";
import type { Step } from "./request.js";

/** What the message gives the skill as arguments, if it is the user's and calls the skill. */
export function argumentsIn(message: BaseMessage, skill: Skill, { thread }: Step): string | undefined {
  if (message.type !== "human" || thread.options.subagent) return undefined;
  return argumentsFor(skill, splitFileNames(message.text).prompt, thread.catalog);
}

/**
 * The arguments of each call of the skill since the turn that loaded it, oldest first. They are read from the whole
 * history, so they need no state and outlast a summary.
 */
export function argumentHistory(skill: Skill, step: Step): string[] {
  const { thread, messages } = step;
  if (thread.options.subagent?.skills.includes(skill.name)) {
    return [taskArguments(skill, messages.find(({ type }) => type === "human")?.text ?? "", thread.catalog)];
  }
  const place = loadPlaces(messages).get(skill.name) ?? 0;
  const turnStart = messages.findLastIndex(({ type }, index) => type === "human" && index <= place);
  return messages.slice(Math.max(0, turnStart)).flatMap((message) => argumentsIn(message, skill, step) ?? []);
}

export function fillContext({ thread }: Pick<Step, "thread">, typed: string | undefined): FillContext {
  return { catalog: thread.catalog, thread: thread.options.id, arguments: typed };
}

/** The lines of the instructions that new arguments change. Showing them again leaves the cached ones as they were. */
export function changedLines(skill: Skill, step: Step, earlier: string | undefined, typed: string): string | undefined {
  const linesWith = (some: string | undefined): string[] => filledBody(skill, fillContext(step, some)).split("\n");
  const known = new Set(linesWith(earlier));
  const lines = linesWith(typed).filter((line) => !known.has(line));
  if (lines.length === 0) return undefined;
  const heading = `With these arguments, the lines of "${skill.name}" that depend on them now read:`;
  return `<skill name=${JSON.stringify(skill.name)} state="called again">\n${heading}\n${lines.join("\n")}\n</skill>`;
}
