import { CallEvent } from "../tools/pipeline/call-event.js";
import { callTool } from "../tools/pipeline/call-tool.js";
import {
  continueFrom,
  type Decision,
  Paused,
  type PendingCall,
  type Question,
  succeededSteps,
  withDecisions,
} from "../tools/pipeline/pending-call.js";
import type { Binding, CallScope, ToolCall, ToolResult } from "../tools/tool.js";
import { homeFor, ownerOfThread } from "./homes.js";
import type { ThreadSkills } from "./thread-skills.js";

export interface CallOptions {
  /** Answers each question on the spot, for an adapter that cannot keep a call waiting. */
  decide?: (question: Question) => Decision;
  /** `false` gives a long result whole, because no model will read it. */
  isCapped?: boolean;
}

export interface FinishedCall {
  result: ToolResult;
  /** The tools that it called in turn, with success. */
  innerTools: string[];
}

/** A call ends with a result, or waits for a person. The adapter then keeps `pending` in the state's `waiting`. */
export type CallOutcome = FinishedCall | { pending: PendingCall };

export async function runCall(
  thread: ThreadSkills,
  call: ToolCall,
  { decide, isCapped }: CallOptions = {},
): Promise<CallOutcome> {
  const { services, branch, state, options } = thread;
  // These come before any await, because createAgent starts the calls of one reply separately, in their order.
  const place = services.callQueues.join(branch);
  const isReplay = !services.callStarts.start(branch, call.id) && !options.isCleanStart;
  try {
    const binding = await thread.tools();
    let pending = continueFrom(state.waiting[call.id]);
    while (true) {
      try {
        const scope = { ...scopeOf(thread, binding), pending, isReplay };
        const result = await callTool(services, call, scope, { isCapped, place });
        return { result, innerTools: succeededSteps(pending) };
      } catch (error) {
        if (!(error instanceof Paused)) throw error;
        if (!decide || pending.isQueued) break;
        pending = withDecisions(pending, decide);
      }
    }
    place.leave(true);
    return { pending };
  } finally {
    place.leave(false);
    if (options.signal?.aborted) await thread.endTurn();
  }
}

/**
 * A new message in place of a decision means no. This reports each such call as rejected, and gives the error for it by
 * id. A call that was already decided gets none, and so counts as interrupted.
 */
export async function abandonCalls(thread: ThreadSkills, calls: readonly ToolCall[]): Promise<Map<string, string>> {
  const { waiting } = thread.state;
  for (const call of calls.filter(({ id }) => waiting[id]?.questions.length)) {
    const scope = { ...scopeOf(thread, await thread.tools()), pending: continueFrom(), isReplay: false };
    // A client would take a start for a call of the new turn.
    scope.emit = (event) => event.type !== "tool_started" && thread.emit(event);
    new CallEvent(call, scope).finish("rejected", "The user sent a new message instead of approving.");
  }
  const undecided = Object.entries(waiting).filter(([, { questions, isQueued }]) => questions.length > 0 || isQueued);
  return new Map(
    undecided.map(([id, { steps, questions, subagent, stoppedCommands = {} }]) => {
      if (subagent) {
        // The model has not seen the request, and the user's new message may be the answer to it.
        const asked = questions.map(({ description }) => `\n${description}`).join("");
        return [
          id,
          `Error: The sub-agent stopped, because the user sent a new message in place of a decision. Its earlier work stands.${asked}`,
        ];
      }
      if (questions.length && questions.every(({ name }) => name === "ask_user"))
        return [id, "The user did not pick an option. Their next message may be the answer."];
      const finished = steps.flatMap(({ name, ok }) => (ok ? [name] : []));
      if (stoppedCommands[id]) return [id, "Error: The command was stopped at a host that the user did not allow."];
      const extent = finished.length ? `it stopped after ${finished.join(", ")}` : "it was not carried out";
      return [id, `Error: The user did not approve, so ${extent}.`];
    }),
  );
}

function scopeOf(thread: ThreadSkills, binding: Binding): Omit<CallScope, "pending" | "isReplay"> {
  const { catalog, workspace, emit } = thread;
  const { id, caller, signal } = thread.options;
  const user = ownerOfThread(thread);
  return {
    ...binding,
    catalog,
    caller,
    thread: id,
    user,
    workspace,
    homeOf: (skill) => homeFor(thread.services, user, skill),
    threadSkills: thread,
    traceCall: thread.options.traceCall,
    isInSubagent: thread.options.subagent !== undefined,
    parentSkills: thread.skillsNamed(thread.options.subagent?.parentSkills ?? []),
    callers: [],
    emit,
    signal,
  };
}
