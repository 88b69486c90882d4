import { runTurn } from "../../../dist/adapters/graph/turn.js";
import { type ApprovalRequest, createSkillAgent, type Decision } from "../../../dist/index.js";
import { skillsFolder } from "../task.js";
import { commandRefusal, isAllowedCommand } from "./command-rule.js";
import type { OpenContender } from "./contender.js";

async function decide({ actionRequests }: ApprovalRequest): Promise<Decision[]> {
  return actionRequests.map(({ name, args }) =>
    name === "run_command" && isAllowedCommand(String(args.command))
      ? { type: "approve" }
      : { type: "reject", message: commandRefusal },
  );
}

/** skillgate with its default settings, driven as `skillgate run` drives it. */
export const openSkillgate: OpenContender = async (model, home) => {
  const approval = { allow: ["write_file", "edit_file"] };
  const agent = await createSkillAgent({ skills: [skillsFolder], model, home, approval });
  return {
    async answer(request) {
      const { answer, stopped } = await runTurn(agent, { ...request, decide });
      if (stopped) throw new Error(answer);
      return answer;
    },
    loadedSkills: async (thread_id) =>
      (await agent.getState({ configurable: { thread_id } })).values.loadedSkills ?? [],
    close: () => agent.close(),
  };
};
