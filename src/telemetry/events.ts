export interface SkillVersion {
  skill: string;
  /** The declared version, if any, and a hash of the skill's content: `1.2.0+3fa9c01d`. */
  version: string;
}

/**
 * How a tool call ended. `stale` means that it failed and a saved result was returned. `invalid` means that the tool
 * was not bound, had wrong arguments or was called out of order. The operator's rules give `denied`, and a person gives
 * `rejected`. `cancelled` includes a crash.
 */
export type ToolOutcome = "ok" | "stale" | "failed" | "invalid" | "denied" | "rejected" | "cancelled";

export type LoadCause = "model" | "user" | "always" | "preload" | "dependency";

/** What happens during a turn. `parent` is the id of the composite tool's or `delegate`'s call within which it happened. */
export type EventBody = { parent?: string } & Happening;

type Happening =
  | { type: "turn_started"; request: string }
  | { type: "search"; by: "shortlist" | "model"; found: string[]; milliseconds: number; query: string }
  | (SkillVersion & {
      type: "skill_loaded";
      by: LoadCause;
      tools: string[];
      /** The skills that it brings along, if any. */
      dependencies?: string[];
      /** The skill has tools or scripts, so statistics can tell whether it was used. */
      isCallable: boolean;
      milliseconds: number;
    })
  | (SkillVersion & { type: "skill_failed"; milliseconds: number; error: string })
  | (SkillVersion & { type: "skill_unloaded" })
  | { type: "tool_started"; id: string; tool: string; args: unknown }
  | { type: "tool_progress"; id: string; tool: string; progress: number; total?: number; message?: string }
  | (Partial<SkillVersion> & {
      type: "tool_finished";
      id: string;
      tool: string;
      ok: boolean;
      outcome: ToolOutcome;
      milliseconds: number;
      retries: number;
      /** The peak memory of a sandboxed command. */
      peakMegabytes?: number;
      args: unknown;
      result: string;
    })
  | {
      type: "model_finished";
      model: string;
      ok: boolean;
      isCancelled?: true;
      milliseconds: number;
      retries: number;
      inputTokens: number;
      outputTokens: number;
      skills: SkillVersion[];
      /** The tools that were bound. */
      tools: string[];
      /** The text of the reply, or the error. */
      result: string;
    }
  | {
      type: "turn_finished";
      /** Whether any skill is loaded, other than `always` ones. */
      hasSkill: boolean;
      request: string;
    }
  | { type: "turn_stopped"; message: string }
  | { type: "notice"; message: string };

/**
 * An event as it is logged, and as clients receive it on LangGraph's `custom` stream. The events of one turn share a
 * `trace`.
 */
export type AgentEvent = { v: 1; time: string; trace: string; thread: string } & EventBody;

export type Emit = (event: EventBody) => void;
export type OnEvent = (event: AgentEvent) => void;
