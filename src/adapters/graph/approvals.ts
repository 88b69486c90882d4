import { ToolMessage } from "@langchain/core/messages";
import { interrupt } from "@langchain/langgraph";
import type { Step } from "../../context/step.js";
import type { ThreadState, ThreadUpdate } from "../../thread/state.js";
import type { Decision, Question } from "../../tools/pipeline/pending-call.js";
import type { JsonSchema } from "../../util/json-schema.js";
import { forgetEarlierResume } from "./earlier-resume.js";
import { resumeSchema } from "./resume-schema.js";

/** An interrupt's value, in LangChain's human-in-the-loop format. Resume with `{ decisions }`, one for each request. */
export interface ApprovalRequest {
  actionRequests: Pick<Question, "name" | "args" | "description" | "kind">[];
  reviewConfigs: { actionName: string; allowedDecisions: Decision["type"][]; argsSchema: JsonSchema }[];
}

export function openQuestions({ waiting }: Pick<ThreadState, "waiting">): Question[] {
  return Object.values(waiting).flatMap((progress) => progress.questions);
}

/** Interrupts, and records the decisions. It is a step of its own, so that nothing runs twice when it is resumed. */
export function askNode({ toolbox, state, branch, config }: Step): ThreadUpdate {
  const questions = openQuestions(state);
  const request: ApprovalRequest = {
    actionRequests: questions.map(({ name, args, description, kind }) => ({ name, args, description, kind })),
    reviewConfigs: questions.map(({ name, argsSchema }) => ({
      actionName: name,
      allowedDecisions: ["approve", "edit", "reject"],
      argsSchema,
    })),
  };
  forgetEarlierResume(config);
  const { decisions } = interrupt(request, { responseSchema: resumeSchema(questions) }) as { decisions: Decision[] };

  toolbox.tickets.issue(branch, Object.keys(state.waiting));
  const answered = Object.entries(state.waiting).map(([id, progress]) => {
    const own = progress.questions.map((question) => [question.key, decisions[questions.indexOf(question)]]);
    return [
      id,
      {
        ...progress,
        isQueued: undefined,
        questions: [],
        decisions: { ...progress.decisions, ...Object.fromEntries(own) },
      },
    ];
  });
  return { waiting: Object.fromEntries(answered) };
}

/** A new message instead of a decision means no. Calls that were already decided are left to count as interrupted. */
export function abandonWaiting({ waiting }: ThreadState): Required<Pick<ThreadUpdate, "messages" | "waiting">> {
  const entries = Object.entries(waiting);
  const messages = entries
    .filter(([, { questions, isQueued }]) => questions.length > 0 || isQueued)
    .map(([id, { steps }]) => {
      const finished = Object.values(steps).flatMap(({ name, ok }) => (ok ? [name] : []));
      const extent = finished.length ? `it stopped after ${finished.join(", ")}` : "it was not carried out";
      return new ToolMessage({
        tool_call_id: id,
        status: "error",
        content: `Error: The user did not approve, so ${extent}.`,
      });
    });
  return { messages, waiting: Object.fromEntries(entries.map(([id]) => [id, null])) };
}
