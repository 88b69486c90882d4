import type { CallIdentity, CallStep, Decision, PendingCall, Question } from "../tools/pipeline/pending-call.js";

/**
 * Format 1 named everything by a key: the call's id, then `/tool#hash` for each inner call, then `!` for a failure,
 * `!unconfined` for a command with no sandbox, or `?subject` for a server's question.
 */
interface Format1 {
  questions: (Omit<Question, "callId" | "callers"> & { key: string })[];
  decisions: Record<string, Decision>;
  subjects?: Record<string, string>;
  steps: Record<string, Omit<CallStep, "callId" | "callers">>;
  isQueued?: boolean;
}

/** Reads a paused call of any format. */
export function upgradePendingCall(id: string, stored: PendingCall | Format1): PendingCall {
  if ("version" in stored) return stored;
  const steps = Object.entries(stored.steps).map(([key, step]) => {
    const { identity, suffix } = parseKey(id, key);
    return { step: { ...identity, ...step }, isFailure: suffix === "!" };
  });
  const asked = (key: string): CallIdentity & Pick<Question, "kind" | "subject"> => {
    const { identity, suffix } = parseKey(id, key);
    if (suffix.startsWith("?")) return { ...identity, kind: "input", subject: suffix.slice(1) };
    return { ...identity, kind: suffix ? "unconfined" : "approval", subject: stored.subjects?.[key] };
  };
  return {
    version: 2,
    isQueued: stored.isQueued,
    questions: stored.questions.map(({ key, ...question }) => ({ ...asked(key), ...question })),
    answers: Object.entries(stored.decisions).map(([key, decision]) => ({ ...asked(key), decision })),
    steps: steps.flatMap(({ step, isFailure }) => (isFailure ? [] : [step])),
    failures: steps.flatMap(({ step, isFailure }) => (isFailure ? [step] : [])),
  };
}

function parseKey(id: string, key: string): { identity: CallIdentity; suffix: string } {
  let identity: CallIdentity = { callId: id, name: "", callers: [] };
  for (const [part, name = ""] of key.slice(id.length).matchAll(/\/(.+?)#[\da-f]{12}(?:-\d+)?/g)) {
    identity = { callId: identity.callId + part, name, callers: [...identity.callers, identity.callId] };
  }
  return { identity, suffix: key.slice(identity.callId.length) };
}
