import { AIMessage } from "@langchain/core/messages";
import { currentBinding } from "./binding.js";
import { assembleRequest, type ModelRequest } from "./request.js";
import type { Step } from "./step.js";

/** How an adapter reaches the model. */
export type SendRequest = (request: ModelRequest) => Promise<AIMessage>;

export async function modelNode(step: Step, send: SendRequest): Promise<AIMessage> {
  const { messages } = step.state;
  const { maxModelCalls } = step.toolbox.config.settings;
  const turn = messages.slice(messages.findLastIndex((message) => message.type === "human") + 1);
  if (turn.filter((message) => message.type === "ai").length >= maxModelCalls) {
    const message = `Stopped after ${maxModelCalls} model calls in one turn. Send another message to go on.`;
    step.emit({ type: "notice", message });
    return new AIMessage(message);
  }
  const binding = await currentBinding(step);
  for (const message of step.toolbox.takeReports()) step.emit({ type: "notice", message });
  const reply = await send(assembleRequest(step, binding));
  step.toolbox.tickets.issue(step.thread, reply.tool_calls?.map(({ id }) => id as string) ?? []);
  const { input_tokens: inputTokens = 0, output_tokens: outputTokens = 0 } = reply.usage_metadata ?? {};
  step.emit({ type: "model_finished", inputTokens, outputTokens });
  return reply;
}
