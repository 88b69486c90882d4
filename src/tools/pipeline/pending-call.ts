import type { JsonSchema } from "../../util/json-schema.js";
import type { ToolArguments } from "../tool.js";

/** Something that a person must decide before a call can go on. */
export interface Question {
  key: string;
  name: string;
  args: ToolArguments;
  description: string;
  argsSchema: JsonSchema;
  /** `approval` may be given ahead, as with --yes; the others need a person who has seen the question. */
  kind: "approval" | "unconfined" | "input";
  /** A hash of the tool and the arguments that the person is asked about. Their decision holds for nothing else. */
  subject?: string;
}

/** As in LangChain's human-in-the-loop format. */
export type Decision =
  | { type: "approve" }
  | { type: "edit"; editedAction: { name: string; args: ToolArguments } }
  | { type: "reject"; message?: string };

interface JournalStep {
  name: string;
  ok: boolean;
  text: string;
  /** Running it twice does no harm. */
  isRepeatable?: boolean;
  /** It may have taken effect, although it failed. */
  isUnknown?: boolean;
  isStale?: boolean;
}

/** How far a paused call had come. It is kept in the thread's state, so it survives a restart. */
export interface Progress {
  questions: Question[];
  decisions: Record<string, Decision>;
  /** The subject of each question that has been asked, by key. */
  subjects?: Record<string, string>;
  /** The call has not started, because an earlier call of its reply is waiting for a person. */
  isQueued?: boolean;
  /** The steps that have finished, by key. */
  steps: Record<string, JournalStep>;
}

/** Unwinds a call that waits for a person. The call runs again from its start once they have decided. */
export class Paused extends Error {}

/** The record of one model-made call and of the calls that it makes in turn. */
export class Journal {
  readonly progress: Progress;

  constructor(earlier?: Progress) {
    const { decisions, steps, subjects } = earlier ?? {};
    this.progress = { questions: [], decisions: { ...decisions }, steps: { ...steps }, subjects };
  }

  /** The person's decision. Until there is one, this notes the question and pauses. */
  ask(question: Question): Decision {
    const { key, subject } = question;
    const { progress } = this;
    const decision = progress.decisions[key];
    // Clients can write state, so the name of a paused call may have come to mean another tool or other arguments.
    if (decision && (progress.subjects?.[key] ?? subject) === subject) return decision;
    delete progress.decisions[key];
    if (subject) progress.subjects = { ...progress.subjects, [key]: subject };
    progress.questions.push(question);
    throw new Paused();
  }

  /** Whether something beneath the call may have taken effect unseen. */
  hasUnknownStep(callId: string): boolean {
    return Object.entries(this.progress.steps).some(([key, step]) => key.startsWith(`${callId}/`) && step.isUnknown);
  }

  /** Before a retry: failed steps that are safe to repeat run again, and the rest are answered from here. */
  forgetFailures(callId: string): void {
    for (const [key, step] of Object.entries(this.progress.steps)) {
      if (key.startsWith(`${callId}/`) && !step.ok && step.isRepeatable) delete this.progress.steps[key];
    }
  }

  /** What the model must know of a person's edits, which its own call and the result do not show. */
  get editNotes(): string[] {
    return Object.entries(this.progress.decisions).flatMap(([key, decision]) => {
      if (decision.type !== "edit" || key.includes("?")) return [];
      return `[The user changed the arguments of ${decision.editedAction.name} to ${JSON.stringify(decision.editedAction.args)}]`;
    });
  }

  /** The names of the inner calls that have succeeded. */
  get succeeded(): string[] {
    return [
      ...new Set(Object.values(this.progress.steps).flatMap(({ name, ok, isStale }) => (ok && !isStale ? [name] : []))),
    ];
  }
}
