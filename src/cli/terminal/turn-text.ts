import wrapAnsi from "wrap-ansi";
import type { TurnResult } from "../../adapters/graph/turn.js";
import { plainLine } from "./plain.js";

/** The line that ends a turn: loaded skills, new skills, tools called and tokens. */
export function describeTurn({ loadedSkills, newSkills, toolCalls, usage }: TurnResult, width = Infinity): string {
  const counts = new Map<string, number>();
  for (const { name, ok } of toolCalls) {
    const label = ok ? name : `${name} (failed)`;
    counts.set(label, (counts.get(label) ?? 0) + 1);
  }
  const tools = [...counts].map(([label, count]) => (count > 1 ? `${label} x${count}` : label));
  const tokens = `${usage.inputTokens} in, ${usage.outputTokens} out`;
  const line = plainLine(
    `skills: ${list(loadedSkills)} | new: ${list(newSkills)} | tools: ${list(tools)} | tokens: ${tokens}`,
  );
  return wrapAnsi(line, width);
}

function list(names: string[]): string {
  return names.join(", ") || "none";
}
