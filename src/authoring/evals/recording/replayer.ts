import { AIMessage } from "@langchain/core/messages";
import type { Skill } from "../../../catalog/skill.js";
import { type ScriptedModel, scriptedModel } from "../../../models/scripted-model.js";
import type { EventBody } from "../../../telemetry/events.js";
import { OutcomeUnknown } from "../../../tools/pipeline/call-errors.js";
import type { Tool } from "../../../tools/tool.js";
import { SkillgateError } from "../../../util/errors.js";
import { callKey, type EvalEnvironment } from "../environment.js";
import type { RecordedResult, RecordedRun } from "./format.js";

/** Plays a recorded run's model and tools to the real agent. No code of a skill runs. */
export class Replayer implements EvalEnvironment {
  readonly model: ScriptedModel;
  readonly #unused: Set<RecordedResult>;
  #surprise: string | undefined;

  constructor(private readonly run: RecordedRun) {
    this.#unused = new Set(run.results);
    this.model = scriptedModel(
      run.replies.map(
        ({ text, calls, marks }) =>
          new AIMessage({ content: text, tool_calls: calls, additional_kwargs: { skillgate: marks } }),
      ),
    );
  }

  /** How the run has differed from the recorded one, if it has. */
  get departure(): string | undefined {
    const [unused] = this.#unused;
    const [asked, recorded] = [this.model.calls.length, this.run.replies.length];
    if (this.#surprise) return `it has nothing for ${this.#surprise}`;
    if (unused) return `its call of ${unused.name} did not run this time`;
    return asked === recorded ? undefined : `it has ${recorded} model replies, and the agent asked for ${asked}`;
  }

  async toolsOf({ name }: Skill): Promise<Tool[]> {
    const tools = Object.hasOwn(this.run.tools, name) ? this.run.tools[name] : undefined;
    if (typeof tools === "string") throw new SkillgateError(tools);
    // An `always` skill of this machine need not be in the recording.
    return (tools ?? []).map((tool) => ({ ...tool, run: this.#play }));
  }

  builtIn(tool: Tool): Tool {
    return { ...tool, alwaysAsk: undefined, run: this.#play };
  }

  approves({ name, args }: Parameters<EvalEnvironment["approves"]>[0]): boolean {
    return !this.run.rejected.some((call) => callKey(call.name, call.args) === callKey(name, args));
  }

  notes(): string[] {
    return this.run.notes;
  }

  readonly #play: Tool["run"] = async (args, context) => {
    const { toolName: name, workspace, call } = context;
    const key = callKey(name, args);
    const result = [...this.#unused].find((recorded) => callKey(recorded.name, recorded.args) === key);
    if (!result) {
      // What was rejected for want of a sandbox may need no approval here.
      if (this.approves({ name, args, kind: "approval" })) this.#surprise ??= key;
      throw new SkillgateError("It did not run when this was recorded.");
    }
    // These may pause for approval, and then this runs again.
    for (const inner of result.calls ?? []) await call(inner.name, inner.args);
    // A call beside this one, with the same arguments, may have taken the result meanwhile.
    if (!this.#unused.delete(result)) return this.#play(args, context);
    for (const event of result.events ?? []) context.emit(event as EventBody);
    for (const file of result.files ?? []) await workspace.write(file, "");
    if (result.status === "ok") return { text: result.text };
    throw result.status === "unknown" ? new OutcomeUnknown(result.text) : new SkillgateError(result.text);
  };
}
