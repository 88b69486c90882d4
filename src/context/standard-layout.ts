import type { BaseMessage } from "@langchain/core/messages";
import { type FillContext, filledBody } from "../catalog/conventions/fill-in.js";
import type { Skill } from "../catalog/skill.js";
import type { CatalogView } from "../catalog/view.js";
import type { Binding, Tool } from "../tools/tool.js";
import { datesTold } from "./date.js";
import { fileList } from "./file-list.js";
import { loadPlaces, type MessageMetadata, metadataOf, withAppendedText } from "./message-metadata.js";
import type { Step } from "./request.js";
import { type RequestLayout, withNotes } from "./request.js";
import { shortlistText } from "./shortlist.js";
import { argumentHistory, argumentsIn, changedLines, fillContext } from "./skill-arguments.js";

const MAX_SERVER_INSTRUCTIONS = 10_000;

/** What is new with the user's latest message. The reply records it, so that later requests show it in the same place. */
export type News = Pick<MessageMetadata, "shortlist" | "date">;

/**
 * Lists the skills in the system prompt, and shows each one's instructions where it was loaded, so that a load leaves
 * the earlier messages as a provider has cached them.
 */
export function standardLayout(step: Step, today: string, news: News): RequestLayout {
  const { thread, messages } = step;
  const [firstDate = today] = datesTold(messages);
  const prompt = [thread.listing.prompt, `Today is ${firstDate}.`].filter(Boolean).join("\n\n");
  return {
    arrange: (conversation, binding) => ({
      prompt,
      messages: withInstructions(
        withNews(conversation, { ...news, date: today }, firstDate, thread.catalog),
        skillTexts(conversation, binding, step),
      ),
    }),
  };
}

/** Shows each shortlist, and each change of date, after the user's message that it came with. */
function withNews(history: BaseMessage[], newest: News, firstDate: string, catalog: CatalogView): BaseMessage[] {
  const messages = [...history];
  let asked = 0;
  let shownDate = firstDate;
  const show = ({ shortlist, date = shownDate }: News): void => {
    const texts = [date !== shownDate && `[Today is now ${date}.]`, shortlist && shortlistText(shortlist, catalog)];
    const message = messages[asked];
    if (message && texts.some(Boolean)) messages[asked] = withAppendedText(message, texts.filter(Boolean).join("\n\n"));
    shownDate = date;
  };
  for (const [index, message] of history.entries()) {
    if (message.type === "human") asked = index;
    show(metadataOf(message));
  }
  show(newest);
  return messages;
}

function withInstructions(history: BaseMessage[], texts: string[][]): BaseMessage[] {
  return history.map((message, index) => {
    const text = texts[index]?.join("\n\n");
    return withNotes(text ? withAppendedText(message, text) : message);
  });
}

/**
 * What to show of the loaded skills after each message. A skill is shown once: where it was last loaded or, failing
 * that, with the first message or the summary. A later `/name` adds only what its arguments change.
 */
function skillTexts(conversation: BaseMessage[], binding: Binding, step: Step): string[][] {
  const places = loadPlaces(conversation);
  const texts = conversation.map((): string[] => []);
  for (const skill of binding.skills) {
    const place = places.get(skill.name) ?? 0;
    const laterCalls = conversation.flatMap((message, index) => {
      const typed = index > place ? argumentsIn(message, skill, step) : undefined;
      return typed === undefined ? [] : [{ index, typed }];
    });
    let inForce = argumentHistory(skill, step).at(-1 - laterCalls.length);
    texts[place]?.push(instructions(skill, binding, fillContext(step, inForce)));
    for (const { index, typed } of laterCalls) {
      const changes = changedLines(skill, step, inForce, typed);
      if (changes) texts[index]?.push(changes);
      inForce = typed;
    }
  }
  return texts;
}

function serverInstructions(tools: Tool[]): string[] {
  const byServer = new Map(tools.flatMap(({ origin, serverInstructions: text }) => (text ? [[origin, text]] : [])));
  return [...byServer].map(([server, text]) => {
    const shown =
      text.length > MAX_SERVER_INSTRUCTIONS
        ? `${text.slice(0, MAX_SERVER_INSTRUCTIONS).toWellFormed()} [The rest is cut.]`
        : text;
    return `The MCP server "${server}" says about its tools:\n${shown}`;
  });
}

export function instructions(skill: Skill, { outages, toolsBySkill }: Binding, context: FillContext): string {
  const files = fileList(skill);
  return [
    `<skill name=${JSON.stringify(skill.name)} state="loaded">`,
    filledBody(skill, context),
    ...serverInstructions(toolsBySkill.get(skill) ?? []),
    files.length > 0 && `Files, for read_file: ${files.join(", ")}`,
    outages.has(skill) && `Its tools are unavailable at present. ${outages.get(skill)}`,
    "</skill>",
  ]
    .filter(Boolean)
    .join("\n");
}
