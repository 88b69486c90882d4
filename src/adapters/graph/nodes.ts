// The steps that the graph and the middleware share. Each turns messages into a call on `ThreadSkills`, and its answer
// back into messages.
import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { getConfig, isGraphInterrupt, type LangGraphRunnableConfig } from "@langchain/langgraph";
import { callerOf } from "../../config/caller.js";
import { activityOf, metadataOf, resultMessage, withMetadata } from "../../context/message-metadata.js";
import type { Step } from "../../context/request.js";
import { abandonCalls } from "../../thread/calls.js";
import { type ThreadOptions, type ThreadServices, ThreadSkills } from "../../thread/thread-skills.js";
import type { PendingCall } from "../../tools/pipeline/pending-call.js";
import { cleanStartKey } from "../../tools/pipeline/started-calls.js";
import type { ToolCall, ToolResult } from "../../tools/tool.js";
import type { ThreadState, ThreadUpdate } from "./state.js";
import { toolRuns } from "./tool-runs.js";

/** Reads who is calling, and on which thread, from what LangGraph hands a node. */
export function openStep(
  services: ThreadServices,
  { messages, ...state }: Partial<ThreadState> & Pick<ThreadState, "messages">,
  { configurable = {}, signal, writer }: LangGraphRunnableConfig,
  options: Partial<ThreadOptions>,
): Step {
  const thread = new ThreadSkills(services, {
    id: String(configurable.thread_id ?? messages[0]?.id),
    // The namespace's last part names the running node.
    namespace: String(configurable.checkpoint_ns ?? "").replace(/\|?[^|]*$/, ""),
    turn: turnOf(messages),
    caller: callerOf(configurable),
    userId: configurable.langgraph_auth_user?.identity ?? configurable.user_id,
    timeZone: typeof configurable.timezone === "string" ? configurable.timezone : undefined,
    state,
    history: () => messages.map(activityOf),
    isCleanStart: Boolean(configurable[cleanStartKey]),
    signal,
    onEvent: writer,
    ...options,
    // Middleware hooks are not handed the run's callbacks, so they come from the ambient config.
    traceCall: toolRuns(getConfig(), services.secrets),
  });
  return { thread, messages };
}

/** The user's message names the turn, so that it keeps its id through a pause, a restart or a change of replica. */
function turnOf(messages: BaseMessage[]): string {
  const asked = messages.findLastIndex(({ type }) => type === "human");
  return messages[asked]?.id ?? String(asked);
}

/** The `skills` node: rebuilds the tool list from the loaded skills. */
export async function skillsNode(step: Step): Promise<ThreadUpdate> {
  const { thread, messages } = step;
  const abandoned = await abandonWaitingCalls(step);
  // A message sent along with an approval is stored before that call's result.
  const spoken = messages.findLast(({ type }) => type === "human" || type === "ai");
  const request = spoken?.type === "human" ? spoken.text : undefined;
  if (request !== undefined) thread.emit({ type: "turn_started", request });

  const { update, loaded, notes } = await thread.prepare(request);
  const last = messages.at(-1);
  if (!last || loaded.length + notes.length === 0) return { ...update, ...abandoned };
  const earlier = metadataOf(last);
  const added = { loaded: [...(earlier.loaded ?? []), ...loaded], notes: [...(earlier.notes ?? []), ...notes] };
  return { ...update, ...abandoned, messages: [withMetadata(last, added), ...(abandoned.messages ?? [])] };
}

/** Calls that are still waiting here got a new message in place of a decision. */
async function abandonWaitingCalls({ thread, messages }: Step): Promise<ThreadUpdate> {
  const ids = Object.keys(thread.state.waiting);
  if (ids.length === 0) return {};
  // Their events belong to the turn that asked for them.
  const asking = messages.slice(0, messages.findLastIndex(AIMessage.isInstance) + 1);
  const earlierTurn = new ThreadSkills(thread.services, { ...thread.options, turn: turnOf(asking) });
  const errors = await abandonCalls(earlierTurn, unansweredCalls(asking));
  return {
    messages: [...errors].map(([id, content]) => new ToolMessage({ tool_call_id: id, status: "error", content })),
    waiting: Object.fromEntries(ids.map((id) => [id, null])),
  };
}

/** What storing the model's reply changes. Skills that were left out of its request are unloaded. */
export function replyUpdate(reply: AIMessage): ThreadUpdate {
  const { dropped } = metadataOf(reply);
  return { messages: [reply], ...(dropped && { loadedSkills: { unload: dropped } }) };
}

/** The calls of the model's last reply that have no result yet. */
export function unansweredCalls(messages: readonly BaseMessage[]): ToolCall[] {
  const index = messages.findLastIndex(AIMessage.isInstance);
  const answered = messages.slice(index + 1).map((message) => (message as ToolMessage).tool_call_id);
  const calls = ((messages[index] as AIMessage | undefined)?.tool_calls ?? []) as ToolCall[];
  return calls.filter(({ id }) => !answered.includes(id));
}

/** The `tools` node: runs the calls, and stores a result or a pending call for each. */
export async function toolsNode(
  { thread, messages }: Step,
  calls: readonly ToolCall[],
): Promise<{ update: ThreadUpdate; results: ToolResult[] }> {
  const reply = messages.findLast(AIMessage.isInstance);
  const unreadable = reply && metadataOf(reply).unreadable;
  const settled = await Promise.allSettled(
    calls.map(async (call) => ({ call, outcome: await thread.call({ ...call, unreadable: unreadable?.[call.id] }) })),
  );
  const hasResult = settled.some((each) => each.status === "fulfilled" && "result" in each.value.outcome);

  const results: ToolResult[] = [];
  const answers: BaseMessage[] = [];
  const waiting: Record<string, PendingCall | null> = {};
  const changes = new Map<string, "load" | "unload">();
  for (const each of settled) {
    if (each.status === "rejected") {
      // A host tool's own interrupt waits for the next round, so that finished calls are stored and not repeated.
      if (isGraphInterrupt(each.reason) && hasResult) continue;
      throw each.reason;
    }
    const { call, outcome } = each.value;
    if ("pending" in outcome) {
      waiting[call.id] = outcome.pending;
      continue;
    }
    const { result } = outcome;
    results.push(result);
    answers.push(resultMessage(call, outcome, thread.state.loadedSkills));
    if (thread.state.waiting[call.id]) waiting[call.id] = null;
    for (const kind of ["unload", "load"] as const) for (const name of result[kind] ?? []) changes.set(name, kind);
  }
  const named = (kind: string): string[] => [...changes.keys()].filter((name) => changes.get(name) === kind);
  const update: ThreadUpdate = { messages: answers };
  if (changes.size > 0) update.loadedSkills = { load: named("load"), unload: named("unload") };
  if (Object.keys(waiting).length > 0) update.waiting = waiting;
  return { update, results };
}
