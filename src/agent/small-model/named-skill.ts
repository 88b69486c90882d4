import type { CatalogView } from "../../catalog/view.js";
import { requestWords } from "../../search/request-words.js";
import { slashName } from "../slash-command.js";

const LOAD_REQUESTS = [
  /^(?:please )?(?:load|enable|use) (?:the )?(?:skill (\S+?)|(\S+) skill)[.!]?$/i,
  /^请?(?:帮我)?(?:加载|载入|启用|使用)(?:技能[\s:：]*(\S+?)|\s*(\S+?)\s*技能)[。！]?$/,
];

/** The name in a message that only asks for a skill to be loaded, as "Load the skill pdf" does. It may be no skill's. */
export function requestedLoad(message: string): string | undefined {
  const [, after, before] = LOAD_REQUESTS.map((pattern) => pattern.exec(message.trim())).find(Boolean) ?? [];
  return after ?? before;
}

/** Whether a message asks for something, unlike "thanks", "go on" or a skill's name by itself. */
export function isTask(message: string, catalog: CatalogView): boolean {
  const name = slashName(message, catalog) ?? "";
  return !requestedLoad(message) && requestWords(message.replace(name, "")).length > 0;
}
