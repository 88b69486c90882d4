import type { SkillAgent } from "../../adapters/graph/skill-agent.js";

/** The options that continue this thread in the same workspace. */
export function resumeOptions(agent: SkillAgent, thread: string): string {
  const { isUsersFolder, folder } = agent.workspace(thread);
  return `--thread ${thread}${isUsersFolder ? ` --dir ${JSON.stringify(folder)}` : ""}`;
}
