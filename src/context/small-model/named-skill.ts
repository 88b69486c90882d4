import type { CatalogView } from "../../catalog/view.js";
import { requestWords } from "../../search/request-words.js";
import { slashName } from "../../thread/slash-command.js";

const SKILL_COMMANDS = [
  /^(?:please )?(?<verb>load|unload|use) (?:the )?(?:skill (?<after>\S+?)|(?<before>\S+) skill)[.!]?$/i,
  /^请?(?:帮我)?(?<verb>加载|卸载|使用)(?:技能[\s:：]*(?<after>\S+?)|\s*(?<before>\S+?)\s*技能)[。！]?$/,
];

export interface SkillCommand {
  tool: "load_skill" | "unload_skill";
  /** It may be no skill's name, and the tool then says so. */
  name: string;
}

/** Reads a message that only asks for a skill to be loaded or unloaded, such as "Load the skill pdf". */
export function skillCommandIn(message: string, catalog: CatalogView): SkillCommand | undefined {
  const match = SKILL_COMMANDS.map((pattern) => pattern.exec(message.trim())).find(Boolean);
  const { verb = "", after, before } = match?.groups ?? {};
  const name = after ?? before;
  // "Use this skill" and "load the right skill" name none.
  if (!name || !(catalog.find(name) || (after && !/use|使用/i.test(verb)))) return undefined;
  return { tool: /unload|卸载/i.test(verb) ? "unload_skill" : "load_skill", name: catalog.find(name)?.name ?? name };
}

/** Whether a message asks for something, unlike "thanks", "go on" or a skill's name by itself. */
export function isTask(message: string, catalog: CatalogView): boolean {
  const name = slashName(message, catalog) ?? "";
  return !skillCommandIn(message, catalog) && requestWords(message.replace(name, "")).length > 0;
}
