import { existsSync } from "node:fs";
import { createSkillAgent } from "../../adapters/graph/skill-agent.js";
import { SkillgateError } from "../../util/errors.js";
import { fullThreadId } from "../find-thread.js";
import { withResource } from "../lifetime.js";
import { type GlobalOptions, printResult, settingsOf } from "../options.js";

export default async function deleteThread(options: GlobalOptions, id: string): Promise<void> {
  const thread = await fullThreadId(options, id);
  await withResource(await createSkillAgent(settingsOf(options)), async (agent) => {
    const { createdAt } = await agent.getState({ configurable: { thread_id: thread } });
    // A `call` has a workspace and no messages.
    if (!createdAt && !existsSync(agent.workspace(thread).ownFolder))
      throw new SkillgateError(`There is no thread "${thread}". To list them: skillgate threads`);
    await agent.deleteThread(thread);
    printResult(options, { deleted: thread }, () => `Deleted ${thread}, with its files and its texts in the log.`);
  });
}
