import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MemorySaver } from "@langchain/langgraph";
import { createDeepAgent, createSkillsMiddleware, type ExecuteResponse, LocalShellBackend } from "deepagents";
import { commandRefusal, isAllowedCommand } from "./command-rule.js";
import type { OpenContender } from "./contender.js";
import { openPeer } from "./peer.js";

/** Its shell follows the common rule, and understands the `/skills/…` paths that its file tools show. */
class Backend extends LocalShellBackend {
  override async execute(command: string): Promise<ExecuteResponse> {
    const relative = command.replace(/(?<=[ "'])\//g, "./");
    if (isAllowedCommand(relative)) return super.execute(relative);
    return { output: commandRefusal, exitCode: 1, truncated: false };
  }
}

/** deepagents unlocks the tools that a skill's front matter names, once the model has read that skill. */
function declareTools(skillFile: string, names: string[]): void {
  const metadata = `\nmetadata:\n  include_tools: ${names.join(" ")}\n---\n`;
  writeFileSync(skillFile, readFileSync(skillFile, "utf8").replace(/\r?\n---\r?\n/, metadata));
}

/** deepagents with its defaults, its skills middleware and a local shell. */
export const openDeepagents: OpenContender = (model, folder) =>
  openPeer(folder, {
    pathPrefix: "/",
    createGraph(rootDir, toolsBySkill) {
      for (const [skill, tools] of toolsBySkill) {
        const names = tools.map(({ name }) => name);
        if (names.length) declareTools(join(rootDir, "skills", skill, "SKILL.md"), names);
      }
      const backend = new Backend({ rootDir, virtualMode: true, timeout: 10, env: { PATH: process.env.PATH ?? "" } });
      const tools = [...toolsBySkill.values()].flat();
      const skills = createSkillsMiddleware({ backend, sources: ["/skills/"], tools });
      return createDeepAgent({ model, backend, checkpointer: new MemorySaver(), middleware: [skills] });
    },
  });
