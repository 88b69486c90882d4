import { raceWithSignal } from "@langchain/core/runnables";
import type { Skill } from "../../../catalog/skill.js";
import { metadataOf } from "../../../context/message-metadata.js";
import type { AgentEvent } from "../../../telemetry/events.js";
import { endsCall, OutcomeUnknown } from "../../../tools/pipeline/call-errors.js";
import type { CallContext, Tool, ToolRequest } from "../../../tools/tool.js";
import { messageOf } from "../../../util/errors.js";
import { fingerprintOf } from "../../../util/fingerprint.js";
import type { EvalEnvironment } from "../environment.js";
import type { PlayedTurn } from "../play-case.js";
import { type RecordedResult, type RecordedRun, toolEntry } from "./format.js";

/** Notes all that another environment does. */
export class Recorder implements EvalEnvironment {
  readonly heard: Pick<RecordedRun, "tools" | "results" | "rejected"> = { tools: {}, results: [], rejected: [] };
  readonly #callIds = new Map<RecordedResult, string>();

  constructor(private readonly environment: EvalEnvironment) {}

  async toolsOf(skill: Skill, request: ToolRequest): Promise<Tool[]> {
    const tools = await this.environment.toolsOf(skill, request).catch((error) => {
      this.heard.tools[skill.name] ??= messageOf(error);
      throw error;
    });
    // A tool's own id has a path, or a hash of a key, in it.
    const idOf = ({ origin, name, description }: Tool): string => fingerprintOf(origin, name, description).slice(0, 8);
    this.heard.tools[skill.name] = tools.map((tool) => toolEntry({ ...tool, id: idOf(tool) }));
    return tools.map((tool) => this.#wrap(tool));
  }

  builtIn(tool: Tool): Tool {
    return this.#wrap(this.environment.builtIn(tool));
  }

  approves(question: Parameters<EvalEnvironment["approves"]>[0]): boolean {
    const isApproved = this.environment.approves(question);
    if (!isApproved) this.heard.rejected.push({ name: question.name, args: question.args });
    return isApproved;
  }

  notes(): string[] {
    return this.environment.notes();
  }

  /** Puts each sub-agent's events with the result of its call, since no sub-agent runs in a replay. */
  noteSubagents(events: AgentEvent[]): void {
    let inner: AgentEvent[] = [];
    for (const event of events.filter(({ type }) => /^(tool_started|tool_finished|skill_loaded)$/.test(type))) {
      if (event.parent) inner.push(event);
      if (event.parent || event.type !== "tool_finished") continue;
      // Some providers use a call's id again in a later reply.
      const own = inner.filter(({ parent }) => `${parent}/`.startsWith(`${event.id}/`));
      inner = inner.filter((each) => !own.includes(each));
      const [result] = [...this.#callIds].find(([{ events }, id]) => id === event.id && !events) ?? [];
      if (result && event.tool === result.name)
        result.events = own.map(({ v: _v, thread: _thread, trace: _trace, time: _time, ...body }) => body);
    }
  }

  #wrap(tool: Tool): Tool {
    const { results } = this.heard;
    const callIds = this.#callIds;
    return {
      ...tool,
      async run(args, context) {
        const { workspace, signal, toolName: name } = context;
        // A sub-agent is replayed as one call, with its conclusion and files.
        if (context.isInSubagent) return tool.run.call(this, args, context);
        const before = workspace.snapshot();
        const calls: RecordedResult["calls"] = [];
        const call: CallContext["call"] = (inner, innerArgs) => {
          calls.push({ name: inner, args: innerArgs });
          return context.call(inner, innerArgs);
        };
        const note = (status: RecordedResult["status"], text: string): void => {
          const result = { name, args, status, text, calls, files: workspace.changedSince(before) };
          results.push(result);
          if (tool.isBuiltIn && tool.name === "delegate") callIds.set(result, context.callId);
        };
        try {
          const output = await raceWithSignal(tool.run.call(this, args, { ...context, call }), signal);
          note("ok", output.text);
          return output;
        } catch (error) {
          const cause = signal.aborted ? signal.reason : error;
          // After a pause for approval, the call runs again.
          if (!endsCall(cause)) note(cause instanceof OutcomeUnknown ? "unknown" : "failed", messageOf(cause));
          throw error;
        }
      },
    };
  }
}

export function repliesOf({ replies, stopped }: PlayedTurn): RecordedRun["replies"] {
  const silence = { text: "", calls: [], marks: {} };
  const given = replies.map((reply) => {
    const { unreadable, dropped, wasRetried } = metadataOf(reply);
    const calls = (reply.tool_calls ?? []).map(({ id = "", name, args }) => ({ id, name, args }));
    return { text: reply.text, calls, marks: { unreadable, dropped, wasRetried } };
  });
  return stopped === "silence" ? [...given, silence, silence] : given;
}
