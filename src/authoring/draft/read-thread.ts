import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { buildGraph } from "../../adapters/graph/build-graph.js";
import { AgentStateInOwnStore } from "../../adapters/graph/state.js";
import type { ModelSource } from "../../models/model-source.js";
import type { Runtime } from "../../runtime.js";
import { ThreadStore } from "../../store/thread-store.js";
import { SkillgateError } from "../../util/errors.js";

/** The messages of a thread whose last turn ended with an answer. */
export async function readFinishedThread(
  runtime: Runtime,
  models: ModelSource,
  thread: string,
): Promise<BaseMessage[]> {
  const store = new ThreadStore(runtime.config.home);
  // Only the graph can put the messages together from their stored changes.
  const { createdAt, values, tasks } = await buildGraph(runtime, [], models, AgentStateInOwnStore)
    .compile({ checkpointer: store })
    .getState({ configurable: { thread_id: thread } })
    .finally(() => store.close());
  const messages: BaseMessage[] = values.messages ?? [];
  const resume = `skillgate run --thread ${thread}`;
  if (!createdAt) throw new SkillgateError(`There is no thread "${thread}". To list them: skillgate threads`);
  if (tasks.some(({ interrupts }) => interrupts.length))
    throw new SkillgateError(
      `The thread is still waiting for approval. Finish it first: ${resume} --yes (or --reject)`,
    );
  if (!messages.some(({ type, text }) => type === "human" && text.trim()))
    throw new SkillgateError("The thread is empty: it has no request to make a skill from.");
  const last = messages.at(-1);
  if (tasks.length || (AIMessage.isInstance(last) && last.tool_calls?.length) || last?.type === "human")
    throw new SkillgateError(`The thread's last turn is still running, or failed. Finish it first: ${resume} PROMPT`);
  return messages;
}
