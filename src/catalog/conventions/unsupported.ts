import { existsSync } from "node:fs";
import { join } from "node:path";
import { unsupportedFields } from "../parse/ignored-fields.js";
import type { Skill } from "../skill.js";
import { CatalogView } from "../view.js";
import { markdownParts } from "./markdown-parts.js";
import { hasTool } from "./web-fetch.js";
import { locate, pathsIn, variablePattern } from "./written-paths.js";

/** Tools and variables of other agents that have no counterpart here. */
export const unsupportedWords = {
  "web search tools": /\b(WebSearch|web_search|web\.run)\b/g,
  "task list tools": /\b(TodoWrite|TodoRead|Task(Create|Update|List|Get)|update_plan)\b/g,
  "agent team tools": /\b(Team(Create|Delete)|SendMessage)\b/g,
  "other built-in tools":
    /\b((Enter|Exit)PlanMode|NotebookEdit|Workflow tool|js_repl|image_gen|sandbox_permissions)\b/g,
  "host variables": new RegExp(
    String.raw`${variablePattern("CLAUDE_(?:EFFORT|CONFIG_DIR|ENV_FILE)")}|\$\{(user_config\.\w+|selection)\b`,
    "g",
  ),
  "host folders": /~\/\.(claude|codex|openclaw|clawdbot|copilot)\/(?!skills\b)[\w.-]*\w|\/mnt\/(user-data|data)\b/g,
};

const LISTED_WORDS = 5;

/** One sentence for each convention that the skill relies on and that skillgate lacks. */
export function unsupportedConventions(skill: Skill): string[] {
  const named = (words: string[]): string => [...new Set(words)].slice(0, LISTED_WORDS).join(", ");
  const messages = skill.ignoredFields.map((field) => `"${field}" is not supported: ${unsupportedFields[field]}.`);
  for (const [kind, pattern] of Object.entries(unsupportedWords)) {
    const words = (skill.body.match(pattern) ?? []).filter((word) => !hasTool(skill, word));
    if (words.length) messages.push(`It names ${kind} of another agent, which skillgate lacks: ${named(words)}.`);
  }
  const servers = foreignServers(skill);
  if (servers.length) {
    messages.push(`It names tools of MCP servers that it does not bring: ${named(servers)}. Add them to its mcp.json.`);
  }
  const files = missingPluginFiles(skill);
  if (files.length) {
    messages.push(
      `It needs files of its plugin that are not in its folder: ${named(files)}. "skillgate add" copies them.`,
    );
  }
  const hidden = hiddenFiles(skill);
  if (hidden.length) {
    messages.push(`It names dot-files of its own, which stay hidden as they may hold keys: ${named(hidden)}.`);
  }
  return messages;
}

/** The skill's own dot-files that its instructions name. A bare `.env` or `.gitignore` mostly means the user's. */
function hiddenFiles({ body, folder }: Skill): string[] {
  const paths = body.match(/(?<![\w.-])(?:\w[\w-]{0,99}\/){1,8}\.\w[\w.-]{0,99}(?<!\.)/g) ?? [];
  return [...new Set(paths)].filter((path) => existsSync(join(folder, path)));
}

/** The servers in names such as `mcp__github__get_issue`, without those that the skill declares. */
export function foreignServers({ body, servers, includeTools }: Skill): string[] {
  const declared = [...Object.keys(servers), ...includeTools];
  const used = [...body.matchAll(/\bmcp__([\w-]{1,100}?)__/g)].map(([, server = ""]) => server);
  // Claude Code puts a plugin's name in front of its servers' names.
  return used.filter((server) => !declared.some((name) => server === name || server.endsWith(`_${name}`)));
}

/** Code blocks are passed over unless they are commands, since the others are mostly samples for the user's project. */
function missingPluginFiles(skill: Skill): string[] {
  if (!/PLUGIN_ROOT|\.\.\/\.\.\//.test(skill.body)) return [];
  const alone = new CatalogView([skill]);
  return markdownParts(skill.body)
    .filter(({ kind, open }) => kind !== "block" || /sh\s*$/.test(open))
    .flatMap(({ text }) => pathsIn(text))
    .filter(({ root, rest }) =>
      root === "plugin" ? /^\/(?!skills\b)/.test(rest) : /^(\/\.\.){1,2}\/(references|scripts|assets)\//.test(rest),
    )
    .filter((path) => !locate(path, skill, alone))
    .map(({ text }) => text);
}
