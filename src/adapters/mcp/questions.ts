import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import {
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { Secrets } from "../../telemetry/secrets.js";
import { type Decision, type PendingCall, type Question, withDecisions } from "../../tools/pipeline/pending-call.js";
import type { Binding, ToolArguments, ToolCall } from "../../tools/tool.js";
import { revealInvisible } from "../../util/visible-text.js";
import type { WorkspaceSnapshot } from "../../workspace/workspace.js";

export const ANSWER_WITHIN_MILLISECONDS = 30 * 60_000;
const MAX_WAITING = 100;
const LONG_VALUE = 300;

interface PausedCall {
  call: ToolCall;
  pending: PendingCall;
  /** The workspace before the call's first step. */
  files: WorkspaceSnapshot;
  /** What each name meant when the person was asked. */
  tools: Binding["tools"];
}

/**
 * The calls of one session that wait for a person. The client gets a random handle that works once, and no state,
 * so it can neither forge a step nor spend an approval twice. For older clients the SDK makes the round trip.
 */
export class Questions {
  readonly #waiting = new Map<string, PausedCall & { until: number }>();

  constructor(private readonly secrets: Secrets) {}

  ask(paused: PausedCall): InputRequiredResult {
    const requestState = randomUUID();
    this.#waiting.set(requestState, { ...paused, until: Date.now() + ANSWER_WITHIN_MILLISECONDS });
    for (const oldest of [...this.#waiting.keys()].slice(0, -MAX_WAITING)) this.#waiting.delete(oldest);
    const requests = paused.pending.questions.map(({ kind, description, args, argsSchema }, index) => {
      const message =
        kind === "input" ? description : `${description}\n${showArguments(this.secrets.redactData(args))}`;
      const requestedSchema = (kind === "input" ? argsSchema : { type: "object", properties: {} }) as never;
      return [`q${index}`, inputRequired.elicit({ message: this.secrets.redact(message), requestedSchema })];
    });
    return inputRequired({ inputRequests: Object.fromEntries(requests), requestState });
  }

  /** The paused call that this request takes up, if any, with the decisions that it brings. */
  resume({ name, args }: ToolCall, { tools }: Binding, { mcpReq }: ServerContext): PausedCall | undefined {
    const handle = mcpReq.requestState<string>();
    if (handle === undefined) return undefined;
    const paused = this.#waiting.get(handle);
    this.#waiting.delete(handle);
    if (
      !paused ||
      paused.until < Date.now() ||
      !isDeepStrictEqual([name, args], [paused.call.name, paused.call.args])
    ) {
      const message = "The requestState has expired, was used before, or is another call's. Call the tool afresh.";
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
    }
    for (const asked of [paused.call, ...paused.pending.questions]) {
      // Loads and unloads go on while a person decides, and may give the name to another skill's tool.
      const now = tools.get(asked.name);
      if (now && now.id !== paused.tools.get(asked.name)?.id) {
        const message = `${asked.name} is now another tool than the user was asked about, so it did not run.`;
        throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
      }
    }
    const pending = withDecisions(paused.pending, (question, index) => {
      const answer = inputResponse(mcpReq.inputResponses, `q${index}`);
      return answer.kind === "elicit" ? decisionOf(question, answer) : undefined;
    });
    return { ...paused, pending };
  }
}

/** A person must see all that they approve: no long value pushes a short one out of sight, and nothing is invisible. */
function showArguments(args: ToolArguments): string {
  const isLong = ([, value]: [string, unknown]): number => Number(JSON.stringify(value).length > LONG_VALUE);
  const ordered = Object.fromEntries(Object.entries(args).sort((a, b) => isLong(a) - isLong(b)));
  return JSON.stringify(ordered, null, 2).split("\n").map(revealInvisible).join("\n");
}

function decisionOf({ kind, name }: Question, { action, content }: { action: string; content?: object }): Decision {
  if (action !== "accept") return { type: "reject" };
  return kind === "input" ? { type: "edit", editedAction: { name, args: { ...content } } } : { type: "approve" };
}

/** For a client that cannot ask its user: says why the question was rejected, and what would have worked. */
export function explainUnasked({ kind, name, description }: Question): string {
  const remedy =
    kind === "approval" || name === "import_file"
      ? `To allow it, the operator adds "${name}" to approval.allow in skillgate.yaml, and keeps it out of approval.ask.`
      : kind === "host"
        ? "To allow it, the operator adds the hosts to sandbox.hosts in skillgate.yaml."
        : "Use a client that has it.";
  return `Nobody was asked, since this client lacks MCP elicitation. ${description} ${remedy}`;
}
