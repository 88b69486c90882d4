import { join } from "node:path";
import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { Command } from "@langchain/langgraph";
import { withFileNames } from "../../context/attached-files.js";
import type { AgentEvent, OnEvent } from "../../telemetry/events.js";
import type { Decision } from "../../tools/pipeline/pending-call.js";
import { UsageError } from "../../util/errors.js";
import type { Workspace } from "../../workspace/workspace.js";
import type { ApprovalRequest } from "./approvals.js";
import type { SkillAgent } from "./skill-agent.js";

export interface TurnOptions {
  thread: string;
  prompt?: string;
  /** Copied into the thread's workspace, and named to the model. */
  files?: string[];
  /** Decisions on the request that the thread is waiting with. */
  decisions?: Decision[];
  /** Asked at each pause. Without an answer, the turn ends as `waiting`. */
  decide?: (request: ApprovalRequest) => Promise<Decision[] | undefined>;
  signal?: AbortSignal;
  /** Receives the model's text as it is written. Without it, the model is not asked to stream. */
  onText?: (text: string) => void;
  onEvent?: OnEvent;
  /** Receives the newest tool results after each step, so perhaps more than once. An event has only their start. */
  onResult?: (callId: string, text: string) => void;
}

export interface TurnResult {
  answer: string;
  thread: string;
  /** For `skillgate trace`. */
  trace: string;
  loadedSkills: string[];
  newSkills: string[];
  toolCalls: { name: string; ok: boolean }[];
  /** The full paths of the files that the turn made or changed. */
  files: string[];
  usage: { inputTokens: number; outputTokens: number; totalTokens: number; modelCalls: number };
  waiting?: ApprovalRequest;
  /** We ended the turn, and `answer` says why. */
  stopped?: true;
}

/** The request that the thread is paused on, if any. */
export async function pendingRequest(agent: SkillAgent, thread: string): Promise<ApprovalRequest | undefined> {
  const { tasks } = await agent.getState({ configurable: { thread_id: thread } });
  return tasks.flatMap((task) => task.interrupts)[0]?.value;
}

/** Runs one user message through the agent, as the one user of this machine, and sums up what happened. */
export async function runTurn(agent: SkillAgent, options: TurnOptions): Promise<TurnResult> {
  const { thread, prompt = "", files = [], decisions, decide } = options;
  const workspace = agent.workspace(thread);
  if (decisions?.some(({ type }) => type !== "reject")) checkFolder(await pendingRequest(agent, thread), workspace);
  const attached: string[] = [];
  for (const file of files) attached.push(await workspace.copyIn(file));
  const before = workspace.snapshot();
  const content = withFileNames(prompt, attached);
  const update = content ? { messages: [{ role: "user", content }] } : undefined;

  const tally = new TurnTally(thread);
  await tally.follow(agent, decisions ? new Command({ resume: { decisions }, update }) : update, options);
  while (tally.result.waiting) {
    const next = await decide?.(tally.result.waiting);
    if (!next) break;
    await tally.follow(agent, new Command({ resume: { decisions: next } }), options);
  }
  return { ...tally.result, files: workspace.changedSince(before).map((file) => join(workspace.folder, file)) };
}

/** Refuses before the thread is resumed, so that it still waits. */
function checkFolder(request: ApprovalRequest | undefined, workspace: Workspace): void {
  const here = workspace.isUsersFolder ? workspace.folder : undefined;
  const other = request?.actionRequests.find(({ folder }) => folder !== here);
  if (!other) return;
  const remedy = other.folder ? `with --dir ${JSON.stringify(other.folder)}` : "without --dir";
  throw new UsageError(`The waiting call was made in another workspace. To approve it, continue the thread ${remedy}.`);
}

class TurnTally {
  readonly result: Omit<TurnResult, "files">;
  /** In the order that they started. */
  readonly #calls = new Map<string, { name: string; ok: boolean }>();

  constructor(thread: string) {
    const usage = { inputTokens: 0, outputTokens: 0, totalTokens: 0, modelCalls: 0 };
    this.result = { answer: "", thread, trace: "", loadedSkills: [], newSkills: [], toolCalls: [], usage };
  }

  async follow(
    agent: SkillAgent,
    input: unknown,
    { thread, signal, onText, onEvent, onResult }: TurnOptions,
  ): Promise<void> {
    const stream = await agent.stream(input as never, {
      configurable: { thread_id: thread, user_id: "local" },
      signal,
      streamMode: onText ? ["values", "custom", "messages"] : ["values", "custom"],
    });
    let last: BaseMessage | undefined;
    this.result.waiting = undefined;
    for await (const [mode, chunk] of stream) {
      if (mode === "custom") {
        this.#count(chunk as AgentEvent);
        onEvent?.(chunk as AgentEvent);
      } else if (mode === "messages") {
        const [message] = chunk;
        if (message.type === "ai" && message.text) onText?.(message.text);
      } else if ("__interrupt__" in chunk) {
        this.result.waiting = (chunk.__interrupt__ as { value: ApprovalRequest }[])[0]?.value;
      } else {
        this.result.loadedSkills = chunk.loadedSkills;
        const messages: BaseMessage[] = chunk.messages;
        last = messages.at(-1);
        const results = messages.slice(messages.findLastIndex(AIMessage.isInstance) + 1).filter(ToolMessage.isInstance);
        for (const result of results) onResult?.(result.tool_call_id, result.text);
      }
    }
    this.result.answer = AIMessage.isInstance(last) ? last.text : "";
  }

  #count(event: AgentEvent): void {
    const { newSkills, toolCalls, usage } = this.result;
    this.result.trace = event.trace ?? this.result.trace;
    if (event.type === "skill_loaded" && !event.parent && !newSkills.includes(event.skill)) newSkills.push(event.skill);
    if (event.type === "tool_started" && !event.parent && !this.#calls.has(event.id)) {
      const call = { name: event.tool, ok: false };
      this.#calls.set(event.id, call);
      toolCalls.push(call);
    }
    if (event.type === "tool_finished" && !event.parent) {
      Object.assign(this.#calls.get(event.id) ?? {}, { ok: event.ok });
      this.#calls.delete(event.id);
    }
    if (event.type === "turn_stopped") this.result.stopped = true;
    if (event.type === "model_finished" && event.ok) {
      usage.inputTokens += event.inputTokens;
      usage.outputTokens += event.outputTokens;
      usage.totalTokens += event.inputTokens + event.outputTokens;
      usage.modelCalls += 1;
    }
  }
}
