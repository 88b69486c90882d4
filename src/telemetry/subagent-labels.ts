import type { AgentEvent } from "./events.js";

/** Numbers a turn's sub-agents, so that a reader can tell apart the events of those that run at once. */
export class SubagentLabels {
  readonly #byCall = new Map<string, string>();

  /** The call's tool, with the sub-agent's number if it starts one: `delegate #2`. */
  ofCall({ id, tool }: { id: string; tool: string }): string {
    if (tool !== "delegate") return tool;
    if (!this.#byCall.has(id)) this.#byCall.set(id, `#${this.#byCall.size + 1}`);
    return `${tool} ${this.#byCall.get(id)}`;
  }

  /** The number of the sub-agent whose event this is, with a space after it, or else nothing. */
  prefixOf({ parent = "" }: AgentEvent): string {
    const label = this.#byCall.get(parent);
    return label ? `${label} ` : "";
  }
}
