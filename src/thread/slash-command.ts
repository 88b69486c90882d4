import { markdownParts } from "../catalog/conventions/markdown-parts.js";
import type { Skill } from "../catalog/skill.js";
import type { CatalogView } from "../catalog/view.js";

const MAX_NAME_LENGTH = 128;
/** OpenClaw has the same limit. */
const MAX_MENTIONS = 8;
const mention = /(?<![\w$\\])\$[a-z][\w-]*(?::[\w-]+)?/g;

/** The skill name after a leading slash. A path such as /usr/bin is not one. */
export function slashName(text: string, catalog: CatalogView): string | undefined {
  const word = /^\s*[/／]([^\s/]+)(?:\s|$)/.exec(text)?.[1];
  if (!word) return undefined;
  // Chinese has no spaces, so the request may follow the name directly.
  for (let end = Math.min(word.length, MAX_NAME_LENGTH); end > 0; end--) {
    const endsWord = !/^[\w-]{2}$/.test(word.slice(end - 1, end + 1));
    if (endsWord && catalog.resolve(word.slice(0, end))) return word.slice(0, end);
  }
  return word.slice(0, MAX_NAME_LENGTH);
}

/** The skills that a user's message calls: by `/name` at its start, or by `$name` outside code, as in Codex. */
export function calledSkills(text: string, catalog: CatalogView): Skill[] {
  const prose = text.search(mention) < 0 ? [] : markdownParts(text).filter(({ kind }) => kind === "prose");
  const names = [slashName(text, catalog) ?? [], ...prose.map((part) => part.text.match(mention) ?? [])].flat();
  const skills = new Set(names.flatMap((name) => catalog.resolve(name) ?? []));
  return [...skills].filter(({ modelOnly }) => !modelOnly).slice(0, MAX_MENTIONS);
}

/** The rest of a message that starts with the skill's name, or the whole of one that has `$name` further on. */
export function argumentsFor(skill: Skill, text: string, catalog: CatalogView): string | undefined {
  if (!calledSkills(text, catalog).some(({ name }) => name === skill.name)) return undefined;
  return afterName(skill, text, catalog) ?? text.trim();
}

/** A sub-agent's arguments are its task, or the task's first paragraph if that starts with the skill's name. */
export function taskArguments(skill: Skill, task: string, catalog: CatalogView): string {
  return afterName(skill, task.trim().split(/\n\s*\n/)[0] ?? "", catalog) ?? task.trim();
}

function afterName(skill: Skill, text: string, catalog: CatalogView): string | undefined {
  const command = text.trim().replace(/^\$/, "/");
  const name = slashName(command, catalog);
  return name && catalog.resolve(name)?.name === skill.name ? command.slice(1 + name.length).trim() : undefined;
}
