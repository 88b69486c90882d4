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
  const { thread, dir } = await chooseThread(options);
  const settings = settingsOf({ ...options, dir });
  const historyFile = join(loadConfig(settings).home, "chat-history.json");
  // Ctrl-C belongs to the chat, which cancels the turn with it.
  await withResource(await createSkillAgent(settings), (agent) => chat({ agent, thread, historyFile }), [
    "SIGTERM",
    "SIGHUP",
  ]);
}

/** `--continue` goes back to the thread's folder too. With `--dir`, it chooses among the threads of that folder. */
async function chooseThread(options: ChatOptions): Promise<{ thread?: string; dir?: string }> {
  const { dir } = loadConfig(settingsOf(options));
  if (options.thread) return { thread: await fullThreadId(options, options.thread), dir };
  if (!options.continue) return { dir };
  const latest = (await savedThreads(options)).find((thread) => !dir || thread.dir === dir);
  if (!latest) show(`There is no thread to continue${dir ? " in that folder" : ""}.`, "yellow");
  return { thread: latest?.id, dir: dir ?? latest?.dir };
}
