import { isDeepStrictEqual } from "node:util";
import type { JsonSchema } from "../../util/json-schema.js";
import type { CallScope, ToolArguments, ToolCall } from "../tool.js";

/**
 * How far one call of the model has come, with the calls that it has made in turn. While it waits for a person it is
 * kept in the thread's state, so it survives a restart. The call then runs again from its start, and whatever is
 * recorded here is answered from here.
 */
export interface PendingCall {
  version: 2;
  /** What a person must still decide, in the order in which they are asked. */
  questions: Question[];
  answers: Answer[];
  /** The inner calls that have started, each with its result. */
  steps: CallStep[];
  /** The calls whose own attempts have failed, and whose fallback tool has been called. */
  failures: CallStep[];
  /** The call has not started, because an earlier call of its reply is waiting for a person. */
  isQueued?: boolean;
  /** By call id, the commands that have been stopped for a question about hosts. */
  stoppedCommands?: Record<string, StoppedCommand>;
  /** For `delegate`: the whole state of the sub-agent that is waiting. */
  subagent?: unknown;
}

export interface StoppedCommand {
  /** The hosts that the person is asked for. */
  needed: string[];
  /** Those that they had allowed earlier in the turn. */
  allowed: string[];
  output: string;
}

/** Names the model's call, or one beneath it. */
export interface CallIdentity {
  callId: string;
  /** The tool's name, as the model knows it. */
  name: string;
  /** The ids of the calls that this one was made from, outermost first. */
  callers: string[];
  /** The user's folder that the call was made in, if any. */
  folder?: string;
}

/** Something that a person must decide before a call can go on. */
export interface Question extends CallIdentity {
  /** `approval` may be given ahead, as with --yes. The others need a person who has seen the question. */
  kind: "approval" | "unconfined" | "host" | "input";
  /** A hash of exactly what is asked. The decision holds for nothing else. An approval of format 1 may have none. */
  subject?: string;
  /** What an approval allows from then on, if it is to be remembered. Without any, it holds for this call alone. */
  permissions?: string[];
  /** The skill for which they can be remembered. */
  skill?: string;
  args: ToolArguments;
  description: string;
  argsSchema: JsonSchema;
}

/** As in LangChain's human-in-the-loop format, with `remember`: for the rest of the thread, or always for the skill. */
export type Decision =
  | { type: "approve"; remember?: "thread" | "skill" }
  | { type: "edit"; editedAction: { name: string; args: ToolArguments } }
  | { type: "reject"; message?: string };

export interface Answer extends Pick<Question, keyof CallIdentity | "kind" | "subject"> {
  decision: Decision;
}

export interface CallStep extends CallIdentity {
  ok: boolean;
  text: string;
  /** Running it twice does no harm. */
  isRepeatable?: boolean;
  /** It may have taken effect, although it failed. */
  isUnknown?: boolean;
  isStale?: boolean;
  isRedacted?: boolean;
}

/** Unwinds a call that must wait for a person. */
export class Paused extends Error {}

/** The record for one run of a call. It is a copy, because the run changes it and stored state must not change. */
export function continueFrom(earlier?: PendingCall): PendingCall {
  const { answers = [], steps = [], failures = [], stoppedCommands, subagent } = earlier ?? {};
  return {
    version: 2,
    questions: [],
    answers: [...answers],
    steps: [...steps],
    failures: [...failures],
    ...(stoppedCommands && { stoppedCommands }),
    ...(subagent !== undefined && { subagent }),
  };
}

export function identify(
  { id, name }: Omit<ToolCall, "args">,
  { callers, workspace }: Pick<CallScope, "callers" | "workspace">,
): CallIdentity {
  const place = workspace.isUsersFolder ? { folder: workspace.folder } : {};
  return { callId: id, name, callers: callers.map((caller) => caller.id), ...place };
}

export function decisionOn({ answers }: PendingCall, { callId, kind, subject }: Question): Decision | undefined {
  return answers.find(
    (answer) => answer.callId === callId && answer.kind === kind && (answer.subject ?? subject) === subject,
  )?.decision;
}

/** Gives the person's decision. Until there is one, this notes the question and pauses the call. */
export function ask(pending: PendingCall, question: Question): Decision {
  const decision = decisionOn(pending, question);
  if (decision) return decision;
  // Clients can write state, so a paused call may have come to mean another tool. The earlier approval is then void.
  pending.answers = pending.answers.filter(
    ({ callId, kind }) => kind === "input" || callId !== question.callId || kind !== question.kind,
  );
  pending.questions.push(question);
  throw new Paused();
}

/**
 * Like `ask`, for a sub-agent's questions, which are put together. The decisions are used up, because the sub-agent
 * keeps them from then on, and its model may use the same call id again.
 */
export function askAll(pending: PendingCall, questions: Question[]): Decision[] {
  const open = questions.filter((question) => !decisionOn(pending, question));
  if (open.length) {
    pending.questions.push(...open);
    throw new Paused();
  }
  const decisions = questions.map((question) => decisionOn(pending, question) as Decision);
  pending.answers = pending.answers.filter(({ callId }) => !questions.some((question) => question.callId === callId));
  return decisions;
}

/** The call with its open questions decided. One that gets no decision is asked again when the call next runs. */
export function withDecisions(
  pending: PendingCall,
  decide: (question: Question, index: number) => Decision | undefined,
): PendingCall {
  const answers = pending.questions.flatMap((question, index): Answer[] => {
    const { callId, name, callers, folder, kind, subject } = question;
    const given = decide(question, index);
    const isUnchanged =
      given?.type === "edit" && kind !== "input" && isDeepStrictEqual(given.editedAction.args, question.args);
    const decision: Decision | undefined = isUnchanged ? { type: "approve" } : given;
    return decision ? [{ callId, name, callers, ...(folder && { folder }), kind, subject, decision }] : [];
  });
  return continueFrom({ ...pending, answers: [...pending.answers, ...answers] });
}

/** Whether something beneath the call may have taken effect unseen. */
export function hasUnknownStep({ steps }: PendingCall, callId: string): boolean {
  return steps.some(({ callers, isUnknown }) => isUnknown && callers.includes(callId));
}

/** Lets a retry of the call run again those failed steps that are safe to repeat. */
export function forgetFailedSteps(pending: PendingCall, callId: string): void {
  const stays = ({ callers, ok, isRepeatable }: CallStep): boolean => ok || !isRepeatable || !callers.includes(callId);
  pending.steps = pending.steps.filter(stays);
  pending.failures = pending.failures.filter(stays);
}

/** What the model must know of a person's edits, which its own call and the result do not show. */
export function editNotes({ answers }: PendingCall): string[] {
  return answers.flatMap(({ kind, decision }) => {
    if (decision.type !== "edit" || kind === "input") return [];
    const { name, args } = decision.editedAction;
    return `[The user changed the arguments of ${name} to ${JSON.stringify(args)}]`;
  });
}

/** The names of the inner calls that have succeeded. */
export function succeededSteps({ steps }: PendingCall): string[] {
  return [...new Set(steps.flatMap(({ name, ok, isStale }) => (ok && !isStale ? [name] : [])))];
}
