import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { isGraphInterrupt } from "@langchain/langgraph";
import { marksOf } from "../../context/message-metadata.js";
import type { Step } from "../../context/step.js";
import { type Binding, currentBinding } from "../../thread/binding.js";
import type { ThreadUpdate } from "../../thread/state.js";
import { callTool } from "../../tools/pipeline/call-tool.js";
import { Journal, Paused, type Progress } from "../../tools/pipeline/pending-call.js";
import { cleanStartKey } from "../../tools/pipeline/started-calls.js";
import type { CallScope, ToolCall, ToolResult } from "../../tools/tool.js";

/** The calls of the model's last reply that have no result yet. */
export function unansweredCalls(messages: readonly BaseMessage[]): ToolCall[] {
  const index = messages.findLastIndex(AIMessage.isInstance);
  const answered = messages.slice(index + 1).map((message) => (message as ToolMessage).tool_call_id);
  const calls = ((messages[index] as AIMessage | undefined)?.tool_calls ?? []) as ToolCall[];
  return calls.filter(({ id }) => !answered.includes(id));
}

/**
 * The gate: runs each call only if its tool was bound for the model call that asked for it. Read-only calls run at once,
 * and the others one after another.
 */
export async function toolsNode(
  step: Step,
  calls: readonly ToolCall[],
): Promise<{ update: ThreadUpdate; results: ToolResult[] }> {
  const { toolbox, state, branch } = step;
  const reply = state.messages.findLast(AIMessage.isInstance);
  const unreadable = reply && marksOf(reply).unreadable;
  const binding = currentBinding(step);
  const run = async (call: ToolCall): Promise<{ result: ToolResult; journal: Journal } | { progress: Progress }> => {
    // Before anything is awaited, because createAgent starts the calls of one reply separately, in their order.
    const place = toolbox.callQueues.join(branch);
    const isReplay = !toolbox.tickets.spend(branch, call.id) && !step.config.configurable?.[cleanStartKey];
    let scope: CallScope | undefined;
    try {
      scope = callScope(step, await binding, state.waiting[call.id], isReplay);
      const result = await callTool(toolbox, { ...call, unreadable: unreadable?.[call.id] }, scope, { place });
      return { result, journal: scope.journal };
    } catch (error) {
      if (!scope || !(error instanceof Paused)) throw error;
      place.leave(true);
      return { progress: scope.journal.progress };
    } finally {
      place.leave(false);
    }
  };
  const [outcomes] = await Promise.all([Promise.allSettled(calls.map(run)), binding]);

  const results: ToolResult[] = [];
  const messages: BaseMessage[] = [];
  const waiting: Record<string, Progress | null> = {};
  const changes = new Map<string, "load" | "unload">();
  for (const [index, outcome] of outcomes.entries()) {
    const call = calls[index] as ToolCall;
    if (outcome.status === "fulfilled") {
      if ("progress" in outcome.value) {
        waiting[call.id] = outcome.value.progress;
        continue;
      }
      const { result, journal } = outcome.value;
      results.push(result);
      messages.push(toMessage(call, result, journal, state.loadedSkills));
      if (state.waiting[call.id]) waiting[call.id] = null;
      for (const kind of ["unload", "load"] as const) for (const name of result[kind] ?? []) changes.set(name, kind);
    } else if (
      !isGraphInterrupt(outcome.reason) ||
      outcomes.every((other) => other.status === "rejected" || "progress" in other.value)
    ) {
      // A host tool's own interrupt waits for the next round, so that finished calls are stored and not repeated.
      throw outcome.reason;
    }
  }
  const named = (kind: string): string[] => [...changes.keys()].filter((name) => changes.get(name) === kind);
  const update: ThreadUpdate = { messages };
  if (changes.size > 0) update.loadedSkills = { load: named("load"), unload: named("unload") };
  if (Object.keys(waiting).length > 0) update.waiting = waiting;
  return { update, results };
}

export function callScope(step: Step, binding: Binding, progress: Progress | undefined, isReplay: boolean): CallScope {
  const { thread, user, workspace, emit, config, state, catalog, caller } = step;
  const hasSucceeded = (name: string): boolean =>
    state.messages.some(
      (message) =>
        ToolMessage.isInstance(message) &&
        ((message.name === name && message.status !== "error" && !marksOf(message).isStale) ||
          marksOf(message).ran?.includes(name)),
    );
  const journal = new Journal(progress);
  return {
    ...binding,
    catalog,
    caller,
    thread,
    user,
    workspace,
    emit,
    config,
    journal,
    hasSucceeded,
    isReplay,
    callers: [],
  };
}

function toMessage({ id, name }: ToolCall, result: ToolResult, journal: Journal, loadedBefore: string[]): ToolMessage {
  const { ok, text, load, images, artifact, isStale, isUnknown, isRefused } = result;
  const all = {
    loaded: load?.filter((skill) => !loadedBefore.includes(skill)),
    ran: journal.succeeded,
    images,
    isStale,
    isFinal: isRefused || isUnknown,
  };
  const marks = Object.entries(all).filter(([, mark]) => (Array.isArray(mark) ? mark.length : mark));
  return new ToolMessage({
    tool_call_id: id,
    name,
    content: text,
    status: ok ? "success" : "error",
    artifact,
    additional_kwargs: marks.length ? { skillgate: Object.fromEntries(marks) } : {},
  });
}
