import { existsSync } from "node:fs";
import { join } from "node:path";
import { skillKey } from "./names.js";
import type { SkillManifest } from "./skill.js";

/** The parts of a Claude Code plugin that we leave alone, by their field in its manifest, with their usual place. */
export const UNSUPPORTED_PLUGIN_PARTS: Record<string, { path?: string; effect: string }> = {
  hooks: { path: "hooks/hooks.json", effect: "Its hooks are not run." },
  lspServers: { path: ".lsp.json", effect: "Its language servers are not started." },
  outputStyles: { path: "output-styles", effect: "Its output styles are not used." },
  monitors: { path: "monitors/monitors.json", effect: "Its monitors are not run." },
  workflows: { path: "workflows", effect: "Its workflows are not run." },
  settings: { path: "settings.json", effect: "Its settings.json is not applied." },
  bin: { path: "bin", effect: "Its bin folder is not put on PATH." },
  apps: { path: ".app.json", effect: "Its apps, which OpenAI hosts, are not connected." },
  userConfig: { effect: "Its userConfig is not asked for." },
  dependencies: { effect: "The plugins that it depends on are not installed with it." },
};

/** Says what is missed when a plugin's folder is read where it lies, which finds only its SKILL.md files. */
export function adviceOnPluginFolder(folder: string): string | undefined {
  const has = (path?: string): boolean => path !== undefined && existsSync(join(folder, path));
  const unread = ["commands", "agents", ".mcp.json"].filter(has);
  const sentences = Object.values(UNSUPPORTED_PLUGIN_PARTS).flatMap(({ path, effect }) => (has(path) ? [effect] : []));
  if (unread.length > 0) sentences.unshift(`To use its ${unread.join(", ")}, install it: skillgate add ${folder}`);
  return sentences.length > 0 ? `This is a plugin. ${sentences.reverse().join(" ")}` : undefined;
}

/**
 * The plugin that a name would mean. A skill with a SKILL.md of its own keeps its name, and its plugin is then reached
 * as Claude Code writes it: `name@marketplace`, with anything after the @.
 */
export function pluginMeant(written: string, isSkillsName = false): string | undefined {
  return isSkillsName ? undefined : skillKey(written.replace(/@.*/, ""));
}

/**
 * The other names of a plugin's command or agent, without the plugin's name in front. An agent that shares its name with
 * a skill or a command has it only among its `subagent-types`.
 */
export function aliasesOf({ metadata }: SkillManifest, field: "aliases" | "subagent-types" = "aliases"): string[] {
  return metadata.plugin ? (metadata[field]?.split(" ") ?? []) : [];
}
