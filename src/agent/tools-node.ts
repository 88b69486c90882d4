import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { isGraphInterrupt } from "@langchain/langgraph";
import { callTool } from "../tools/call-tool.js";
import { Journal, Paused, type Progress } from "../tools/journal.js";
import { cleanStartKey } from "../tools/tickets.js";
import type { CallScope, ToolCall, ToolResult } from "../tools/tool.js";
import { type Binding, currentBinding } from "./binding.js";
import { marksOf } from "./marks.js";
import type { ThreadUpdate } from "./state.js";
import type { Step } from "./step.js";

/** The calls of the model's last reply that have no result yet. */
export function unansweredCalls(messages: readonly BaseMessage[]): ToolCall[] {
  const index = messages.findLastIndex(AIMessage.isInstance);
  const answered = messages.slice(index + 1).map((message) => (message as ToolMessage).tool_call_id);
  const calls = ((messages[index] as AIMessage | undefined)?.tool_calls ?? []) as ToolCall[];
  return calls.filter(({ id }) => !answered.includes(id));
}

/** The gate: runs the calls in parallel, each only if its tool was bound for the model call that asked for it. */
export async function toolsNode(
  step: Step,
  calls: readonly ToolCall[],
): Promise<{ update: ThreadUpdate; results: ToolResult[] }> {
  const { toolbox, state, thread } = step;
  const binding = await currentBinding(step);
  const reply = state.messages.findLast(AIMessage.isInstance);
  const unreadable = reply && marksOf(reply).unreadable;
  const runs = calls.map((call) => {
    const scope = callScope(
      step,
      binding,
      state.waiting[call.id],
      !toolbox.tickets.spend(thread, call.id) && !step.config.configurable?.[cleanStartKey],
    );
    return {
      call,
      journal: scope.journal,
      running: callTool(toolbox, { ...call, unreadable: unreadable?.[call.id] }, scope),
    };
  });
  const outcomes = await Promise.allSettled(runs.map(({ running }) => running));

  const results: ToolResult[] = [];
  const messages: BaseMessage[] = [];
  const waiting: Record<string, Progress | null> = {};
  const changes = new Map<string, "load" | "unload">();
  for (const [index, { call, journal }] of runs.entries()) {
    const outcome = outcomes[index] as PromiseSettledResult<ToolResult>;
    if (outcome.status === "fulfilled") {
      const result = outcome.value;
      results.push(result);
      messages.push(toMessage(call, result, journal, state.loadedSkills));
      if (state.waiting[call.id]) waiting[call.id] = null;
      for (const kind of ["unload", "load"] as const) for (const name of result[kind] ?? []) changes.set(name, kind);
    } else if (outcome.reason instanceof Paused) {
      waiting[call.id] = journal.progress;
    } else if (!isGraphInterrupt(outcome.reason) || outcomes.every(({ status }) => status === "rejected")) {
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
