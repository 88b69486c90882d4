import type { Elicit } from "../../mcp-client/call.js";
import { fingerprintOf } from "../../util/fingerprint.js";
import { ask, type Decision, decisionOn, identify, type Question } from "../pipeline/pending-call.js";
import type { CallContext, Progress, ToolOutput } from "../tool.js";

type Request = Parameters<Elicit>[0];
type Answer = Awaited<ReturnType<Elicit>>;

/** How long a server is kept waiting for a person. After that, or a restart, it is called anew and given their answer. */
const PARKED_MILLISECONDS = 30 * 60_000;
const parked = new Map<string, ServerCall>();

/** A call to a server that may stop to ask the user something. It stays open while the graph is paused. */
class ServerCall {
  readonly stop = new AbortController();
  readonly result: Promise<ToolOutput>;
  readonly open: { request: Request; answer(answer: Answer): void }[] = [];
  answered = 0;
  expiry: NodeJS.Timeout | undefined;
  onQuestion: (() => void) | undefined;
  /** Each run of the call has its own deadline and its own client to tell. */
  onProgress: ((progress: Progress) => void) | undefined;

  constructor(
    start: (signal: AbortSignal, elicit: Elicit, onProgress: (progress: Progress) => void) => Promise<ToolOutput>,
  ) {
    this.result = start(
      this.stop.signal,
      (request) =>
        new Promise((answer) => {
          this.open.push({ request, answer });
          this.onQuestion?.();
        }),
      (progress) => this.onProgress?.(progress),
    );
  }
}

/** Runs a server's call, and puts its requests for input to the user as approvals are put. */
export async function withElicitation(
  server: string,
  { thread, callId, toolName, callers, workspace, pending, signal, reportProgress }: CallContext,
  start: ConstructorParameters<typeof ServerCall>[0],
): Promise<ToolOutput> {
  const key = JSON.stringify([thread, callId]);
  const call = parked.get(key) ?? new ServerCall(start);
  parked.delete(key);
  clearTimeout(call.expiry);
  call.onProgress = reportProgress;
  const abort = (): void => call.stop.abort(signal.reason);
  signal.addEventListener("abort", abort);
  try {
    while (true) {
      const asked = new Promise<undefined>((resolve) => {
        call.onQuestion = () => resolve(undefined);
      });
      const output = call.open.length ? undefined : await Promise.race([call.result, asked]);
      if (output) return output;
      const [{ request, answer }] = call.open as [ServerCall["open"][number]];
      const argsSchema = "requestedSchema" in request ? request.requestedSchema : { type: "object", properties: {} };
      const fields = Object.entries(argsSchema.properties as Record<string, { default?: unknown }>);
      const args = Object.fromEntries(
        fields.flatMap(([name, field]) => ("default" in field ? [[name, field.default]] : [])),
      );
      const question: Question = {
        ...identify({ id: callId, name: toolName }, { callers, workspace }),
        kind: "input",
        args,
        argsSchema,
        subject: `${call.answered}${fingerprintOf(request.message).slice(0, 8)}`,
        description: `The MCP server "${server}" asks: ${request.message}${"url" in request ? ` ${request.url}` : ""}`,
      };
      if (!decisionOn(pending, question)) park(key, call);
      answer(toAnswer(ask(pending, question), args));
      call.open.shift();
      call.answered += 1;
    }
  } finally {
    call.onProgress = undefined;
    signal.removeEventListener("abort", abort);
  }
}

function park(key: string, call: ServerCall): void {
  const drop = (): void => {
    if (parked.get(key) === call) parked.delete(key);
    clearTimeout(call.expiry);
    call.stop.abort();
  };
  parked.set(key, call);
  call.expiry = setTimeout(drop, PARKED_MILLISECONDS).unref();
  call.result.catch(drop);
}

function toAnswer(decision: Decision, defaults: object): Answer {
  if (decision.type === "reject") return { action: "decline" };
  const content = { ...defaults, ...(decision.type === "edit" && decision.editedAction.args) };
  return { action: "accept", content: content as Answer["content"] };
}
