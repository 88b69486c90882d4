import type { TurnResult } from "../../adapters/graph/turn.js";
import type { AgentEvent } from "../../telemetry/events.js";
import { plainLine } from "./plain.js";
import { cut } from "./table.js";

const ARGUMENTS_WIDTH = 120;
const ERROR_WIDTH = 500;
const MAX_TOOLS_NAMED = 4;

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
    case "tool_progress":
      return `  ${cut(plainLine(`${event.tool} ${event.progress}${event.total ? `/${event.total}` : ""} ${event.message ?? ""}`.trim()), ARGUMENTS_WIDTH)}`;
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
  return tools.length > MAX_TOOLS_NAMED ? `(${tools.length} tools)` : `(${tools.join(", ")})`;
}

/** The line that ends a turn: loaded skills, new skills, tools called and tokens. */
export function describeTurn({ loadedSkills, newSkills, toolCalls, usage }: TurnResult): string {
  const counts = new Map<string, number>();
  for (const { name, ok } of toolCalls) {
    const label = ok ? name : `${name} (failed)`;
    counts.set(label, (counts.get(label) ?? 0) + 1);
  }
  const tools = [...counts].map(([label, count]) => (count > 1 ? `${label} x${count}` : label));
  const tokens = `${usage.inputTokens} in, ${usage.outputTokens} out`;
  return plainLine(
    `skills: ${list(loadedSkills)} | new: ${list(newSkills)} | tools: ${list(tools)} | tokens: ${tokens}`,
  );
}

function list(names: string[]): string {
  return names.join(", ") || "none";
}
