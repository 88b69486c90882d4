import { hasOwnTools } from "./code.js";
import { hasInlineCommands } from "./conventions/markdown-parts.js";
import { fetchesPages } from "./conventions/web-fetch.js";
import type { Skill } from "./skill.js";

const script = /^(scripts|bin)\/|\.(py|sh|bash|ps1|bat|cmd|rb|pl|[cm]?js)$/i;
const shellTool = /^(bash|shell|exec|run_command|write_file)\b/i;
const shellBlock = /^\s*```(bash|sh|shell|zsh|console|powershell|python)\s*$/im;
const answers = new WeakMap<Skill, boolean>();

/** The skill's files that the model may run. A server's or a tools module's own source is not among them. */
export function scriptsOf({ files, code, servers, toolsModule }: Skill): string[] {
  const ownCode = JSON.stringify(servers) + (toolsModule?.source ?? "");
  return files.filter((file) => script.test(file) && !(code.files.includes(file) && ownCode.includes(file)));
}

/** A skill that brings no tools was written for an agent that can always work with files and run commands. */
export function wantsWorkspace(skill: Skill): boolean {
  if (skill.hasPluginServers && !skill.isStub) return true;
  return wantsShell(skill) || !(skill.isStub || hasOwnTools(skill) || skill.includeTools.length > 0);
}

/** Whether the skill has scripts, or asks for a shell, a program or a web page. */
export function wantsShell(skill: Skill): boolean {
  let answer = answers.get(skill);
  if (answer === undefined) {
    const { allowedTools, includeTools, requires, body } = skill;
    answer =
      scriptsOf(skill).length > 0 ||
      [...allowedTools, ...includeTools, ...requires.tools].some((name) => shellTool.test(name)) ||
      requires.bins.length + requires.anyBins.length > 0 ||
      skill.installers !== undefined ||
      fetchesPages(skill) ||
      shellBlock.test(body) ||
      hasInlineCommands(body);
    answers.set(skill, answer);
  }
  return answer;
}
