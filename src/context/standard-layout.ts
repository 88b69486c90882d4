import type { BaseMessage } from "@langchain/core/messages";
import type { Skill } from "../catalog/skill.js";
import type { CatalogView } from "../catalog/view.js";
import { modelPath } from "../tools/file-paths.js";
import type { Binding } from "../tools/tool.js";
import { loadPlaces, metadataOf, type Shortlist, withAppendedText } from "./message-metadata.js";
import type { Step } from "./request.js";
import { type RequestLayout, withNotes } from "./request.js";
import { shortlistText } from "./shortlist.js";

const LISTED_FILES = 50;

/**
 * Lists the skills in the system prompt, and shows each one's instructions where it was loaded, so that a load leaves
 * the earlier messages as a provider has cached them. `shortlist` is for the newest user message.
 */
export function standardLayout({ thread }: Step, shortlist: Shortlist | undefined): RequestLayout {
  const { catalog } = thread;
  const { prompt } = thread.listing;
  return {
    arrange: (conversation, binding) => ({
      prompt,
      messages: withInstructions(withShortlists(conversation, shortlist, catalog), binding),
    }),
  };
}

/** Shows each shortlist after the user's message that it was chosen for, in every later request too. */
function withShortlists(history: BaseMessage[], newest: Shortlist | undefined, catalog: CatalogView): BaseMessage[] {
  const messages = [...history];
  let asked = 0;
  const show = (shortlist: Shortlist | undefined): void => {
    if (shortlist)
      messages[asked] = withAppendedText(messages[asked] as BaseMessage, shortlistText(shortlist, catalog));
  };
  for (const [index, message] of history.entries()) {
    if (message.type === "human") asked = index;
    show(metadataOf(message).shortlist);
  }
  show(newest);
  return messages;
}

/** Shows each loaded skill once: where it was last loaded or, failing that, with the first message or the summary. */
function withInstructions(history: BaseMessage[], binding: Binding): BaseMessage[] {
  const places = loadPlaces(history);
  return history.map((message, index) => {
    const skills = binding.skills.filter((skill) => (places.get(skill.name) ?? 0) === index);
    const text = skills.map((skill) => instructions(skill, binding)).join("\n\n");
    return withNotes(text ? withAppendedText(message, text) : message);
  });
}

export function instructions(skill: Skill, { outages }: Binding): string {
  const files = skill.files.slice(0, LISTED_FILES).map((file) => modelPath(skill, file));
  if (skill.files.length > LISTED_FILES) files.push(`and ${skill.files.length - LISTED_FILES} more`);
  return [
    `<skill name=${JSON.stringify(skill.name)} state="loaded">`,
    skill.body,
    files.length > 0 && `Files, for read_file: ${files.join(", ")}`,
    outages.has(skill) && `Its tools are unavailable at present. ${outages.get(skill)}`,
    "</skill>",
  ]
    .filter(Boolean)
    .join("\n");
}
