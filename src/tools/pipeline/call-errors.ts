import { isGraphBubbleUp } from "@langchain/langgraph";
import { SkillgateError } from "../../util/errors.js";
import type { CallScope } from "../tool.js";
import { Paused } from "./pending-call.js";

export const interruptedCall =
  "outcome unknown. The call was interrupted, and may or may not have taken effect. Check before you repeat it.";

/** The call started and gave no answer, so it may have taken effect. */
export class OutcomeUnknown extends SkillgateError {}

/** A pause, an interrupt or a cancel is no failure of the tool, and goes up to the graph. */
export function endsCall(error: unknown, scope?: CallScope): boolean {
  return error instanceof Paused || isGraphBubbleUp(error) || scope?.signal?.aborted === true;
}

/** The operator's rules deny the call, a person has rejected it, or it was cut off earlier and must not run again. */
export class Refused extends SkillgateError {
  constructor(
    readonly outcome: "denied" | "rejected" | "cancelled",
    message: string,
  ) {
    super(message);
  }
}
