import type { AIMessage } from "@langchain/core/messages";
import { Command } from "@langchain/langgraph";
import type { SkillsUpdate } from "../thread/state.js";

/**
 * `wrapModelCall` may return a message or a state update, and has no way to return both: beside a Command, createAgent
 * stores the provider's own response, which may lack an id to replace it by. So our reply is copied into that response.
 * The test "the first reply is stored once, repaired" fails if LangChain changes this.
 */
export function replyWithUpdate(response: AIMessage, reply: AIMessage, update: SkillsUpdate): Command {
  Object.assign(response, reply, { tool_call_chunks: [] });
  return new Command({ update });
}
