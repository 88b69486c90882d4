import { join } from "node:path";
import { createSkillAgent } from "../../adapters/graph/skill-agent.js";
import { loadConfig } from "../../config/config.js";
import { chat } from "../chat/chat.js";
import { show } from "../chat/status.js";
import { fullThreadId, savedThreads } from "../find-thread.js";
import { withResource } from "../lifetime.js";
import { type GlobalOptions, settingsOf } from "../options.js";

type ChatOptions = GlobalOptions & { thread?: string; continue?: boolean };

export default async function chatCommand(options: ChatOptions): Promise<void> {
  const settings = settingsOf(options);
  const historyFile = join(loadConfig(settings).home, "chat-history.json");
  const thread = await chosenThread(options);
  // Ctrl-C belongs to the chat, which cancels the turn with it.
  await withResource(await createSkillAgent(settings), (agent) => chat({ agent, thread, historyFile }), [
    "SIGTERM",
    "SIGHUP",
  ]);
}

async function chosenThread(options: ChatOptions): Promise<string | undefined> {
  if (options.thread) return fullThreadId(options, options.thread);
  if (!options.continue) return undefined;
  const [latest] = await savedThreads(options);
  if (!latest) show("There is no thread to continue.", "yellow");
  return latest?.id;
}
