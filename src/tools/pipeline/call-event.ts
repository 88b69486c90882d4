import { skillKey } from "../../catalog/names.js";
import type { Skill } from "../../catalog/skill.js";
import { versionOf } from "../../catalog/version.js";
import { wantsShell, wantsWorkspace } from "../../catalog/wants-shell.js";
import type { ToolOutcome } from "../../telemetry/events.js";
import type { CallScope, Measures, ToolArguments, ToolCall } from "../tool.js";

/** Reports one call's start and end. Time spent waiting for approval does not count. */
export class CallEvent {
  readonly measures: Measures = { retries: 0 };
  #isOver = false;
  /** The call has a signal of its own, because Node warns of more than ten listeners on the turn's. */
  #signal: AbortSignal | undefined;
  #started: { at: number; args: ToolArguments } | undefined;

  constructor(
    private readonly call: ToolCall,
    private readonly scope: CallScope,
  ) {}

  get hasStarted(): boolean {
    return this.#started !== undefined;
  }

  start(args: ToolArguments): { at: number; args: ToolArguments } {
    this.scope.emit({ type: "tool_started", ...this.#identity, args });
    this.#started = { at: performance.now(), args };
    const { signal } = this.scope;
    this.#signal = signal && AbortSignal.any([signal]);
    this.#signal?.addEventListener("abort", this.#cancel);
    return this.#started;
  }

  /** Reports nothing more: the call has ended, or it has paused and will start again. */
  close(): void {
    this.#isOver = true;
    this.#signal?.removeEventListener("abort", this.#cancel);
  }

  // A cancel is reported at once, because Ctrl-C exits before the call has unwound.
  readonly #cancel = (): void => this.finish("cancelled", "");

  finish(outcome: ToolOutcome, result: string): void {
    if (this.#isOver) return;
    const { at, args } = this.#started ?? this.start(this.call.args);
    this.close();
    const milliseconds = Math.round(performance.now() - at);
    const skill = skillOf(this.call, this.scope);
    this.scope.emit({
      type: "tool_finished",
      ...(skill && versionOf(skill)),
      ...this.#identity,
      ok: outcome === "ok" || outcome === "stale",
      outcome,
      milliseconds,
      ...this.measures,
      args,
      result,
    });
  }

  get #identity(): { id: string; tool: string; parent?: string } {
    return { id: this.call.id, tool: this.call.name, parent: this.scope.callers.at(-1)?.id };
  }
}

/** A built-in tool works for the skill whose folder it names, or else for the latest skill that asked for a shell or, failing that, brought no tools. */
export function skillOf({ name, args }: ToolCall, { tools, toolsBySkill, skills }: CallScope): Skill | undefined {
  const called = tools.get(name);
  if (!called?.isBuiltIn || called.managesSkills)
    return skills.findLast((skill) => toolsBySkill.get(skill)?.some((tool) => tool.id === called?.id));
  const named = skillNamedIn(String(args.command ?? args.path), skills);
  return named ?? (called.readOnly ? undefined : (skills.findLast(wantsShell) ?? skills.findLast(wantsWorkspace)));
}

/** The skill whose folder a command or a path names. */
export function skillNamedIn(text: string, skills: readonly Skill[]): Skill | undefined {
  const named = [...text.matchAll(/skills[\\/]([^\\/\s"';&|)]+)/g)].map(([, name]) => name);
  return skills.find((skill) => named.includes(skillKey(skill.name)));
}
