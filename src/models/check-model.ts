import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { type AIMessage, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import type { Settings } from "../config/settings.js";
import { exchange } from "./exchange.js";

const TIMEOUT_MILLISECONDS = 60_000;
const name = "get_check_word";
const description = "Gives the word that shows that tools work.";
const tool = { type: "function", function: { name, description, parameters: { type: "object", properties: {} } } };

/**
 * Asks the model to call a tool, and sends it the result, because many endpoints answer plain questions but refuse one
 * of those steps. Says whether the model made the call, and throws if a request fails.
 */
export async function tryToolRound(model: BaseChatModel, settings: Settings): Promise<boolean> {
  const ask = (history: BaseMessage[]): Promise<AIMessage> =>
    exchange(model, history, { settings, toolNames: [name] }, (view, messages) =>
      (view.bindTools?.([tool]) ?? view).invoke(messages, { timeout: TIMEOUT_MILLISECONDS }),
    );
  const question = new HumanMessage(`Call ${name}, then reply with the word that it gives.`);
  const reply = await ask([question]);
  const results = (reply.tool_calls ?? []).map(({ id = "" }) => new ToolMessage({ tool_call_id: id, content: "OK" }));
  if (results.length) await ask([question, reply, ...results]);
  return results.length > 0;
}
