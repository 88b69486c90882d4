/** What happens during a turn. Clients receive these on LangGraph's `custom` stream. `parent` marks a call made by a tool. */
export type AgentEvent =
  | { type: "skill_loaded"; skill: string; tools: string[] }
  | { type: "skill_unloaded"; skill: string }
  | { type: "tool_started"; id: string; tool: string; parent?: string; args: unknown }
  | {
      type: "tool_finished";
      /** Empty for a built-in tool, and absent for one that was not bound. */
      skill?: string;
      id: string;
      tool: string;
      parent?: string;
      ok: boolean;
      milliseconds: number;
      error?: string;
    }
  | { type: "model_finished"; inputTokens: number; outputTokens: number }
  | { type: "turn_stopped"; message: string }
  | { type: "notice"; message: string };

export type Emit = (event: AgentEvent) => void;
