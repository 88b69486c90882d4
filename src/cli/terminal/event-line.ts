import type { AgentEvent } from "../../telemetry/events.js";
import { cut } from "./cut.js";
import { plainLine } from "./plain.js";

const ARGUMENTS_WIDTH = 120;
const ERROR_WIDTH = 500;
const TOOLS_NAMED = 4;

/** One line of plain text for an event that a person would want to see, with no final newline. */
export function describeEvent(event: AgentEvent): string | undefined {
  switch (event.type) {
    case "skill_loaded":
      return plainLine(`+ Loaded ${event.skill} ${describeTools(event.tools)}`);
    case "skill_unloaded":
      return plainLine(`- Unloaded ${event.skill}`);
    case "tool_started":
      return (
        (event.parent ? "  " : "") +
        plainLine(`* ${event.tool} ${cut(JSON.stringify(event.args) ?? "", ARGUMENTS_WIDTH)}`)
      );
    case "tool_finished":
      if (event.ok || event.outcome === "cancelled") return undefined;
      return cut(plainLine(`! ${event.tool} failed: ${event.result}`), ERROR_WIDTH);
    case "turn_stopped":
    case "notice":
      return plainLine(`! ${event.message}`);
    default:
      return undefined;
  }
}

function describeTools(tools: string[]): string {
  if (tools.length === 0) return "";
  return tools.length > TOOLS_NAMED ? `(${tools.length} tools)` : `(${tools.join(", ")})`;
}
