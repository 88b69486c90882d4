import { join } from "node:path";
import { createSkillAgent } from "../../adapters/graph/skill-agent.js";
import { loadConfig } from "../../config/config.js";
import { chat } from "../chat/chat.js";
import { withResource } from "../lifetime.js";
import { type GlobalOptions, settingsOf } from "../options.js";

export default async function chatCommand(options: GlobalOptions & { thread?: string }): Promise<void> {
  const settings = settingsOf(options);
  const historyFile = join(loadConfig(settings).home, "chat-history.json");
  // Ctrl-C belongs to the chat, which cancels the turn with it.
  await withResource(
    await createSkillAgent(settings),
    (agent) => chat({ agent, thread: options.thread, historyFile }),
    ["SIGTERM", "SIGHUP"],
  );
}
