import { createStep, type Step } from "../../context/step.js";
import type { Emit } from "../../telemetry/events.js";
import { currentBinding } from "../../thread/binding.js";
import { CallEvent } from "../../tools/pipeline/call-event.js";
import { callScope, unansweredCalls } from "./tools-node.js";

/** Calls that got a new message in place of a decision end as rejected, in the turn that asked for them. */
export async function reportAbandonedCalls({ toolbox, hostTools, state, config }: Step): Promise<void> {
  if (Object.keys(state.waiting).length === 0) return;
  const messages = state.messages.slice(0, state.messages.findLastIndex(({ type }) => type === "ai") + 1);
  const earlier = createStep(toolbox, hostTools, { ...state, messages }, config);
  // A start would be taken for a call of the new turn.
  const emit: Emit = (event) => event.type !== "tool_started" && earlier.emit(event);
  for (const call of unansweredCalls(messages).filter(({ id }) => state.waiting[id]?.questions.length)) {
    const scope = callScope({ ...earlier, emit }, await currentBinding(earlier), undefined, false);
    new CallEvent(call, scope).finish("rejected", "The user sent a new message instead of approving.");
  }
}
