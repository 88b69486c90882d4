import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { ChatHistoryItem, ChatModelResponse } from "node-llama-cpp";

/**
 * node-llama-cpp keeps a whole turn (text, calls and their results) in one model item. The history ends with the
 * model item to continue, which is empty after a user's message.
 */
export function toChatHistory(messages: BaseMessage[]): ChatHistoryItem[] {
  const history: ChatHistoryItem[] = [];
  const currentTurn = (): ChatModelResponse["response"] => {
    const last = history.at(-1);
    if (last?.type === "model") return last.response;
    const response: ChatModelResponse["response"] = [];
    history.push({ type: "model", response });
    return response;
  };
  messages.forEach((message, position) => {
    if (AIMessage.isInstance(message)) {
      const turn = currentTurn();
      if (message.text) turn.push(message.text);
      message.tool_calls?.forEach(({ id, name, args }, index) => {
        // Some providers reuse ids from turn to turn, so a call's result is the first one after it.
        const result = messages.find(
          (later, at) => at > position && ToolMessage.isInstance(later) && later.tool_call_id === id,
        );
        turn.push({
          type: "functionCall",
          name,
          params: args,
          result: asValue(result?.text ?? "No result."),
          startsNewChunk: index === 0,
        });
      });
    } else if (!ToolMessage.isInstance(message)) {
      history.push({ type: message.type === "system" ? "system" : "user", text: message.text });
    }
  });
  currentTurn();
  return history;
}

/** Results are written into the prompt as JSON, so JSON text would be escaped twice. Parses only where nothing is lost. */
function asValue(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return JSON.stringify(value) === text ? value : text;
  } catch {
    return text;
  }
}
