import { exec } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { MemorySaver } from "@langchain/langgraph";
import matter from "gray-matter";
import { createAgent } from "langchain";
import type { SkillTool } from "../skill-tools.js";
import { skillsFolder } from "../task.js";
import { commandRefusal, isAllowedCommand } from "./command-rule.js";
import type { OpenContender } from "./contender.js";
import { langChainTool, openPeer } from "./peer.js";

const introduction =
  "You are a helpful assistant with the skills below. When one fits the request, follow its instructions. " +
  "Paths in a skill's instructions are relative to its folder, so put the folder before them.";

const oneString = (name: string): object => ({ properties: { [name]: { type: "string" } }, required: [name] });

const workspaceTools: SkillTool[] = [
  {
    name: "read_file",
    description: "Read an attached file, or a skill's file at skills/<name>/<file>.",
    parameters: oneString("path"),
    run: ({ path }, { resolvePath }) => readFileSync(resolvePath(String(path)), "utf8"),
  },
  {
    name: "run_command",
    description: "Run a shell command in the workspace. A skill's scripts are at skills/<name>/scripts/.",
    parameters: oneString("command"),
    async run({ command }, { resolvePath }) {
      if (!isAllowedCommand(String(command))) throw new Error(commandRefusal);
      const running = promisify(exec)(String(command), { cwd: resolvePath("."), env: { PATH: process.env.PATH } });
      running.child.stdin?.end();
      return (await running).stdout;
    },
  },
];

function sectionOf(skill: string): string {
  const { data, content } = matter(readFileSync(join(skillsFolder, skill, "SKILL.md"), "utf8"));
  return `<skill folder="skills/${skill}/">\n${data.description}\n\n${content.trim()}\n</skill>`;
}

/** A plain LangChain agent that has every tool bound and every skill's instructions in its system prompt. */
export const openAllTools: OpenContender = (model, folder) =>
  openPeer(folder, {
    pathPrefix: "",
    createGraph: (workspace, toolsBySkill) =>
      createAgent({
        model,
        tools: [...[...toolsBySkill.values()].flat(), ...workspaceTools.map((tool) => langChainTool(tool, workspace))],
        systemPrompt: [introduction, ...[...toolsBySkill.keys()].map(sectionOf)].join("\n\n"),
        checkpointer: new MemorySaver(),
      }),
  });
