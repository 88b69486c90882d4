import { CallbackManager } from "@langchain/core/callbacks/manager";
import {
  AIMessage,
  type BaseMessage,
  HumanMessage,
  mapChatMessagesToStoredMessages,
  mapStoredMessagesToChatMessages,
  type StoredMessage,
  SystemMessage,
} from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import { getConfig } from "@langchain/langgraph";
import { wantsSubagentUsage } from "../../catalog/subagents.js";
import type { EventBody } from "../../telemetry/events.js";
import { applyUpdate, readState, type SkillsState } from "../../thread/state.js";
import { type RunSubagent, type ThreadOptions, ThreadSkills } from "../../thread/thread-skills.js";
import { askAll, type Question } from "../../tools/pipeline/pending-call.js";
import { SkillgateError } from "../../util/errors.js";
import type { ThreadState } from "./state.js";

const LISTED_FILES = 50;
const ROLE =
  "You are a sub-agent. Do the task, then reply with your conclusion alone: whoever gave you the task sees nothing " +
  "else of your work. Name the files that you made.";

/** Runs the graph once, with no checkpointer, until it answers or a call waits for a person. */
export type RunGraph = (
  state: ThreadState,
  thread: Partial<ThreadOptions>,
  config: RunnableConfig,
) => Promise<ThreadState>;

/** A sub-agent that waits for a person. It is kept in its `delegate` call's record, and so survives a restart. */
interface PausedSubagent {
  state: SkillsState;
  messages: StoredMessage[];
  files: string[];
  usage?: { tokens: number; milliseconds: number };
}

/** Runs `delegate` calls on our own graph. `history` is the conversation of the agent that delegates. */
export function subagentRunner(runGraph: RunGraph, history: BaseMessage[]): RunSubagent {
  return async (parent, { task, skills }, { callId, pending, signal, workspace }) => {
    const { maxPerTurn, maxModelCalls } = parent.settings.subagents;
    if (placeInTurn(history, callId) >= maxPerTurn)
      throw new SkillgateError(`One turn may start only ${maxPerTurn} sub-agents. Do the rest yourself.`);

    const paused = pending.subagent as PausedSubagent | undefined;
    const usage = { tokens: 0, milliseconds: 0, ...paused?.usage };
    const bound = await parent.tools();
    const parentTools = [...bound.tools.values()].flatMap(({ isBuiltIn, name }) => (isBuiltIn ? [name] : []));
    const loaded = bound.skills.flatMap(({ isStub, name }) => (isStub ? [] : [name]));
    const parentSkills = [...loaded, ...(parent.options.subagent?.parentSkills ?? [])];
    let hasStopped = false;
    const { namespace, subagent, mapEvent = (event: EventBody): EventBody | undefined => event } = parent.options;
    const {
      state: _state,
      history: _history,
      toolSource: _tools,
      reportedLoads: _loads,
      ...inherited
    } = parent.options;
    const options: ThreadOptions = {
      ...inherited,
      namespace: `${namespace}|${callId}`,
      subagent: {
        depth: (subagent?.depth ?? 0) + 1,
        skills,
        parentSkills,
        parentTools,
        limitedBy: [...(subagent?.limitedBy ?? []), ...parent.skillsNamed(skills)],
        maxModelCalls,
        turnOwner: parent.turnOwner,
      },
      // If this call is a replay, the gate has refused it already.
      isCleanStart: true,
      signal,
      mapEvent(event) {
        hasStopped ||= event.type === "turn_stopped";
        if (event.type === "model_finished") usage.tokens += event.inputTokens + event.outputTokens;
        return /^turn_/.test(event.type) ? undefined : mapEvent(nested(event, callId));
      },
    };

    // The host's system messages may restrict what the agent does, so they bind the sub-agent too.
    const opening = [
      ...history.filter(({ type }) => type === "system"),
      ...(subagent ? [] : [new SystemMessage(ROLE)]),
      new HumanMessage(task),
    ];
    const messages = paused ? mapStoredMessagesToChatMessages(paused.messages) : opening;
    const { skillVersions } = parent.state;
    let state = { ...readState(paused?.state ?? { skillVersions }), permissions: parent.permissions() };
    const resumed = new ThreadSkills(parent.services, { ...options, state });
    const questionsOf = (thread: ThreadSkills): Question[] =>
      thread.openQuestions.map((each) => forwarded(each, callId));
    if (paused) state = applyUpdate(resumed.state, resumed.resume(askAll(pending, questionsOf(resumed))));

    const before = workspace.snapshot();
    const config = { signal, callbacks: withoutMessageStreams(), recursionLimit: 10 * (maxModelCalls + 1) };
    const startedAt = performance.now();
    const { messages: after, ...ended } = await runGraph({ ...state, messages }, options, config);
    usage.milliseconds += Math.round(performance.now() - startedAt);
    const files = [...new Set([...(paused?.files ?? []), ...workspace.changedSince(before)])];

    const questions = questionsOf(new ThreadSkills(parent.services, { ...options, state: ended }));
    if (questions.length) {
      pending.subagent = {
        state: ended,
        messages: mapChatMessagesToStoredMessages(after),
        files,
        usage,
      } satisfies PausedSubagent;
      askAll(pending, questions);
    }
    const written = files.length ? `\n\nFiles written meanwhile: ${files.slice(0, LISTED_FILES).join(", ")}` : "";
    const used = bound.skills.some(wantsSubagentUsage)
      ? `\n\ntotal_tokens: ${usage.tokens}, duration_ms: ${usage.milliseconds}`
      : "";
    const text = (after.at(-1)?.text ?? "").replace(" Send another message to go on.", "") + written + used;
    if (hasStopped) throw new SkillgateError(`The sub-agent did not finish. ${text}`);
    return { text };
  };
}

/** How many `delegate` calls of this turn come before this one. */
function placeInTurn(history: BaseMessage[], callId: string): number {
  const replies = history.slice(history.findLastIndex(({ type }) => type === "human") + 1).filter(AIMessage.isInstance);
  const calls = replies.flatMap(({ tool_calls = [] }) => tool_calls);
  const place = calls.findLastIndex(({ id }) => id === callId);
  return calls.slice(0, place).filter(({ name }) => name === calls[place]?.name).length;
}

/** Two agents may use the same call ids, so a sub-agent's are put beneath its own. */
function nested(event: EventBody, callId: string): EventBody {
  const parent = event.parent ? `${callId}/${event.parent}` : callId;
  return "id" in event ? { ...event, id: `${callId}/${event.id}`, parent } : { ...event, parent };
}

function forwarded(question: Question, callId: string): Question {
  const callers = [callId, ...question.callers.map((caller) => `${callId}/${caller}`)];
  return {
    ...question,
    callId: `${callId}/${question.callId}`,
    callers,
    description: `A sub-agent asks: ${question.description}`,
  };
}

/**
 * The run's callbacks, so that tracers see the sub-agent, less LangGraph's own that feed the `messages` stream, where
 * clients would take its words for the answer. They are known only by name, so the test "the stream" guards this.
 */
function withoutMessageStreams(): RunnableConfig["callbacks"] {
  const callbacks = getConfig()?.callbacks;
  if (!(callbacks instanceof CallbackManager)) return callbacks;
  const copy = callbacks.copy();
  for (const handler of callbacks.handlers)
    if (/^Stream\w*MessagesHandler$/.test(handler.name)) copy.removeHandler(handler);
  return copy;
}
