import type { JsonSchema } from "../json-schema.js";
import type { ToolArguments } from "./tool.js";

/** Something that a person must decide before a call can go on. */
export interface Question {
  key: string;
  name: string;
  args: ToolArguments;
  description: string;
  argsSchema: JsonSchema;
  /** `approval` may be given ahead, as with --yes; the others need a person who has seen the question. */
  kind: "approval" | "unconfined" | "input";
}

/** As in LangChain's human-in-the-loop format. */
export type Decision =
  | { type: "approve" }
  | { type: "edit"; editedAction: { name: string; args: ToolArguments } }
  | { type: "reject"; message?: string };

/** How far a paused call had come. It is kept in the thread's state, so it survives a restart. */
export interface Progress {
  questions: Question[];
  decisions: Record<string, Decision>;
  /** The steps that have finished, by key. */
  steps: Record<string, { name: string; ok: boolean; text: string }>;
}

/** Unwinds a call that waits for a person. The call runs again from its start once they have decided. */
export class Paused extends Error {}

/** The record of one model-made call and of the calls that it makes in turn. */
export class Journal {
  readonly progress: Progress;

  constructor(earlier?: Progress) {
    this.progress = { questions: [], decisions: { ...earlier?.decisions }, steps: { ...earlier?.steps } };
  }

  /** The person's decision. Until there is one, this notes the question and pauses. */
  ask(question: Question): Decision {
    const decision = this.progress.decisions[question.key];
    if (decision) return decision;
    this.progress.questions.push(question);
    throw new Paused();
  }

  /** The names of the inner calls that have succeeded. */
  get succeeded(): string[] {
    return [...new Set(Object.values(this.progress.steps).flatMap(({ name, ok }) => (ok ? [name] : [])))];
  }
}
