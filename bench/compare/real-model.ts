import type { AIMessage } from "@langchain/core/messages";
import { type Bench, inTurn, median, type Row, sum, withAgent } from "./bench.js";
import { contenders, toolResult } from "./contenders.js";
import { drawTasks, type Skill, writeSkills } from "./skill-set.js";

const maxTokens = 64;
const longestMilliseconds = 300_000;

async function clearCache(baseUrl: string): Promise<void> {
  const response = await fetch(new URL("/slots/0?action=erase", baseUrl), { method: "POST" });
  if (!response.ok) throw new Error(`Start llama-server with --slot-save-path: ${await response.text()}`);
}

/** One task on a model that llama-server serves, which decides for itself what to do. */
export async function realModel({ set, folder }: Bench, baseUrl: string, rounds: number): Promise<Row[]> {
  const { skills, tasks } = drawTasks(set, 20, 1);
  const { text, skill } = tasks[0] as { text: string; skill: Skill };
  const root = writeSkills(folder, skills);
  const runs = await inTurn([...Array(rounds).keys()], () =>
    inTurn(contenders, (contender) =>
      withAgent({ contender, root, baseUrl, maxTokens }, async (agent) => {
        await clearCache(baseUrl);
        const startedAt = performance.now();
        const messages = await agent.turn("t", text, AbortSignal.timeout(longestMilliseconds));
        const seconds = (performance.now() - startedAt) / 1000;
        const replies = messages.filter(({ type }) => type === "ai") as AIMessage[];
        if (replies[0]?.usage_metadata?.input_token_details?.cache_read)
          throw new Error("The cache was not cleared. Start llama-server with --parallel 1 --cache-ram 0.");
        const usedSkill = messages.some(
          ({ type, name, text }) =>
            type === "tool" && (text === toolResult ? name === skill.tool : text.includes(skill.name)),
        );
        return { seconds, calls: replies.length, usedSkill: Number(usedSkill) };
      }),
    ),
  );
  const column = (key: "seconds" | "calls" | "usedSkill", combine: (values: number[]) => number): number[] =>
    contenders.map((_, place) => combine(runs.map((round) => round[place]?.[key] as number)));
  return [
    { measure: "Real model, 20 skills: wall time", unit: "s", values: column("seconds", median) },
    { measure: "Real model: calls", values: column("calls", median) },
    { measure: `Real model: runs of ${rounds} that used the right skill`, values: column("usedSkill", sum) },
  ];
}
