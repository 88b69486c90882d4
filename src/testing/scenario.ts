import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { Command, MemorySaver } from "@langchain/langgraph";
import type { ApprovalRequest } from "../adapters/graph/approvals.js";
import { createSkillAgent, type SkillAgentOptions } from "../adapters/graph/skill-agent.js";
import { type RecordedCall, type ScriptedModel, type ScriptStep, scriptedModel } from "../models/scripted-model.js";
import type { Decision } from "../tools/pipeline/pending-call.js";

/** What a scenario needs of an agent. */
export interface ScenarioAgent {
  invoke(input: never, config: { configurable: { thread_id: string } }): Promise<unknown>;
  close(): Promise<void>;
}

export interface ScenarioOptions extends Omit<SkillAgentOptions, "model"> {
  /** Builds the agent under test. Default: `createSkillAgent`. */
  createAgent?: (options: SkillAgentOptions) => Promise<ScenarioAgent>;
}

export interface ScenarioTurn {
  answer: string;
  loadedSkills: string[];
  /** The results of this turn's tool calls. */
  toolCalls: { name: string; ok: boolean; result: string }[];
  /** This turn's model calls. */
  modelCalls: RecordedCall[];
  /** What the turn has paused to ask. */
  waiting?: ApprovalRequest;
  /** The whole stored conversation. */
  messages: BaseMessage[];
}

export interface Scenario extends AsyncDisposable {
  model: ScriptedModel;
  /** Sends a user message, plays the steps, and fails unless the turn used exactly those. */
  say(prompt: string, ...steps: ScriptStep[]): Promise<ScenarioTurn>;
  /** Answers a turn that is `waiting`, with one decision for each request, and plays on. */
  decide(decisions: Decision[], ...steps: ScriptStep[]): Promise<ScenarioTurn>;
  /** Moves to a new, empty thread of the same agent. */
  newThread(): void;
  close(): Promise<void>;
}

/** A conversation with real skills and a scripted model. Nothing is kept after `close`. */
export async function scenario({
  createAgent = createSkillAgent,
  ...options
}: ScenarioOptions = {}): Promise<Scenario> {
  const model = scriptedModel();
  const home = mkdtempSync(join(tmpdir(), "skillgate-scenario-"));
  const agent: ScenarioAgent = await createAgent({ home, checkpointer: new MemorySaver(), ...options, model });
  let thread = randomUUID();
  let seenMessages = 0;

  async function play(input: unknown, steps: ScriptStep[]): Promise<ScenarioTurn> {
    const seenCalls = model.add(...steps).calls.length;
    const state = await agent.invoke(input as never, { configurable: { thread_id: thread } });
    model.assertDone();
    const { messages, loadedSkills } = state as Pick<ScenarioTurn, "messages" | "loadedSkills">;
    const results = messages.slice(seenMessages).filter(ToolMessage.isInstance);
    seenMessages = messages.length;
    return {
      answer: messages.at(-1)?.text ?? "",
      loadedSkills,
      toolCalls: results.map(({ name = "", status, text }) => ({ name, ok: status !== "error", result: text })),
      modelCalls: model.calls.slice(seenCalls),
      waiting: (state as { __interrupt__?: { value: ApprovalRequest }[] }).__interrupt__?.[0]?.value,
      messages,
    };
  }

  async function close(): Promise<void> {
    await agent.close();
    rmSync(home, { recursive: true, force: true });
  }

  return {
    model,
    say: (prompt, ...steps) => play({ messages: [{ role: "user", content: prompt }] }, steps),
    decide: (decisions, ...steps) => play(new Command({ resume: { decisions } }), steps),
    newThread() {
      thread = randomUUID();
      seenMessages = 0;
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}
