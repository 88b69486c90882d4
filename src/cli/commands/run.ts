import { randomUUID } from "node:crypto";
import { createSkillAgent } from "../../agent/skill-agent.js";
import { runTurn } from "../../agent/turn.js";
import { UsageError } from "../../errors.js";
import type { AgentEvent } from "../../events.js";
import { withResource } from "../lifetime.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";
import { describeEvent } from "../terminal/event-line.js";

export default async function run(options: GlobalOptions & { thread?: string }, prompt: string): Promise<void> {
  if (!prompt.trim()) throw new UsageError("The prompt is empty.");
  const thread = options.thread || randomUUID();
  await withResource(await createSkillAgent(settingsOf(options)), async (agent, signal) => {
    await agent.prepareModel();
    const result = await runTurn(agent, { thread, prompt, signal, onEvent: printEvent });
    printResult(options, result, () => result.answer);
    if (!options.json && !options.thread) console.error(`Continue with --thread ${thread}`);
  });
}

function printEvent(event: AgentEvent): void {
  const line = describeEvent(event);
  if (line) console.error(line);
}
