import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import { MemorySaver } from "@langchain/langgraph";
import { assembleAgent } from "../../adapters/graph/skill-agent.js";
import { runTurn, type TurnOptions } from "../../adapters/graph/turn.js";
import { skillKey } from "../../catalog/names.js";
import type { Skill } from "../../catalog/skill.js";
import { withFileNames } from "../../context/attached-files.js";
import { metadataOf } from "../../context/message-metadata.js";
import type { ModelSource } from "../../models/model-source.js";
import type { Runtime } from "../../runtime.js";
import type { AgentEvent } from "../../telemetry/events.js";
import { messageOf } from "../../util/errors.js";
import type { Workspace } from "../../workspace/workspace.js";
import { inputFiles } from "./cases/input-files.js";
import type { EvalCase } from "./cases/schema.js";
import type { EvalEnvironment } from "./environment.js";
import type { TranscriptEntry } from "./result.js";
import { transcriptOf } from "./transcript.js";

export interface PlayedTurn {
  transcript: TranscriptEntry[];
  answer: string;
  replies: AIMessage[];
  /** Model calls, apart from those that summarise the history. */
  steps: number;
  /** What it made or changed in the workspace. */
  files: string[];
  /** We ended it: at the step budget, or after empty replies. */
  stopped?: "budget" | "silence";
}

export interface Played {
  turns: PlayedTurn[];
  events: AgentEvent[];
  workspace: Workspace;
  /** Why it broke off. */
  error?: string;
}

interface Stage {
  runtime: Runtime;
  models: ModelSource;
  environment: EvalEnvironment;
  signal?: AbortSignal;
}

const thread = "eval";

/** Sends a case's messages through the agent, and gives what happened. It checks nothing. */
export async function playCase(
  skill: Skill,
  test: EvalCase,
  { runtime, models, environment, signal }: Stage,
): Promise<Played> {
  const agent = assembleAgent(runtime, models, { checkpointer: new MemorySaver() });
  const workspace = agent.workspace(thread);
  const played: Played = { turns: [], events: [], workspace };
  const inputs = inputFiles(skill.folder, test);
  for (const [path, content] of inputs) await workspace.write(path, content);
  const decide: TurnOptions["decide"] = async ({ actionRequests }) =>
    actionRequests.map((question) => ({ type: environment.approves(question) ? "approve" : "reject" }));
  const { settings } = runtime.config;
  const perTurn = settings.maxModelCalls;
  let stepsLeft = test.max_steps ?? Number.POSITIVE_INFINITY;
  let seen = 0;

  for (const [index, turn] of test.turns.entries()) {
    const budget = Math.min(perTurn, stepsLeft, turn.max_steps ?? perTurn);
    settings.maxModelCalls = budget;
    const prompt = index
      ? turn.prompt
      : opening(turn.prompt, [...inputs.keys()], runtime.catalog.find(skill.name), test);
    const events: AgentEvent[] = [];
    const before = workspace.snapshot();
    const result = await runTurn(agent, {
      thread,
      prompt,
      decide,
      signal,
      onEvent: (event) => events.push(event),
    }).catch((error: unknown) => {
      signal?.throwIfAborted();
      played.error = messageOf(error);
    });
    const all: BaseMessage[] = (await agent.getState({ configurable: { thread_id: thread } })).values.messages ?? [];
    const messages = all.slice(seen);
    seen = all.length;
    // The last message of a stopped turn is ours.
    const replies = messages.slice(0, result?.stopped ? -1 : undefined).filter(AIMessage.isInstance);
    const steps = replies.length + replies.filter((reply) => metadataOf(reply).wasRetried).length;
    stepsLeft -= steps;
    played.events.push(...events);
    played.turns.push({
      transcript: transcriptOf(messages, events),
      answer: result && !result.stopped ? result.answer : "",
      replies,
      steps,
      files: workspace.changedSince(before),
      stopped: result?.stopped && (steps >= budget ? "budget" : "silence"),
    });
    if (!result || result.stopped || played.error) break;
  }
  return played;
}

function opening(prompt: string, files: string[], skill: Skill | undefined, test: EvalCase): string {
  // The model cannot load such a skill, so its user would have named it.
  const isNamed = skill?.userOnly && shouldTrigger(test) && !prompt.startsWith("/");
  return withFileNames(isNamed ? `/${skillKey(skill.name)} ${prompt}` : prompt, files);
}

export function shouldTrigger({ should_trigger, kind }: EvalCase): boolean {
  return should_trigger ?? kind !== "distractor";
}
