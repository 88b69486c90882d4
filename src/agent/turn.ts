import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import type { AgentEvent, Emit } from "../events.js";
import type { SkillAgent } from "./skill-agent.js";

export interface TurnOptions {
  thread: string;
  prompt: string;
  signal?: AbortSignal;
  /** Receives the model's text as it is written. Without it, the model is not asked to stream. */
  onText?: (text: string) => void;
  onEvent?: Emit;
}

export interface TurnResult {
  answer: string;
  thread: string;
  loadedSkills: string[];
  newSkills: string[];
  toolCalls: { name: string; ok: boolean }[];
  usage: { inputTokens: number; outputTokens: number; totalTokens: number; modelCalls: number };
}

/** Runs one user message through the agent and sums up what happened in that turn. */
export async function runTurn(agent: SkillAgent, options: TurnOptions): Promise<TurnResult> {
  const { thread, prompt, signal, onText, onEvent } = options;
  const usage = { inputTokens: 0, outputTokens: 0, totalTokens: 0, modelCalls: 0 };
  const result: TurnResult = { answer: "", thread, loadedSkills: [], newSkills: [], toolCalls: [], usage };
  const stream = await agent.stream(
    { messages: [{ role: "user", content: prompt }] },
    {
      configurable: { thread_id: thread },
      signal,
      streamMode: onText ? ["values", "custom", "messages"] : ["values", "custom"],
    },
  );
  let last: BaseMessage | undefined;
  for await (const [mode, chunk] of stream) {
    if (mode === "custom") {
      tally(result, chunk as AgentEvent);
      onEvent?.(chunk as AgentEvent);
    } else if (mode === "messages") {
      const [message] = chunk;
      if (message.type === "ai" && message.text) onText?.(message.text);
    } else {
      result.loadedSkills = chunk.loadedSkills;
      last = chunk.messages.at(-1);
    }
  }
  return { ...result, answer: AIMessage.isInstance(last) ? last.text : "" };
}

function tally(result: TurnResult, event: AgentEvent): void {
  if (event.type === "skill_loaded") result.newSkills.push(event.skill);
  if (event.type === "tool_finished") result.toolCalls.push({ name: event.tool, ok: event.ok });
  if (event.type === "model_finished") {
    result.usage.inputTokens += event.inputTokens;
    result.usage.outputTokens += event.outputTokens;
    result.usage.totalTokens += event.inputTokens + event.outputTokens;
    result.usage.modelCalls += 1;
  }
}
