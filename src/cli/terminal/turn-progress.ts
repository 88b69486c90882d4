import type { AgentEvent } from "../../telemetry/events.js";
import { isRecord } from "../../util/json.js";
import { plain, plainLine } from "./plain.js";
import { cut } from "./table.js";

const PIPE_WIDTH = 140;
const ERROR_WIDTH = 500;
const MAX_TOOLS_NAMED = 4;
const FIRST_OUTPUT_LINES = 3;
/** More of the end is kept, because errors and totals come last. */
const LAST_OUTPUT_LINES = 4;
const OUTPUT_INDENT = "    ";

/** The argument that says most about a call of a built-in tool. */
const MAIN_ARGUMENTS = new Map([
  ["run_command", "command"],
  ["read_file", "path"],
  ["write_file", "path"],
  ["edit_file", "path"],
]);

export interface ProgressLine {
  text: string;
  isWarning?: boolean;
}

/** Turns a turn's events into lines of plain text for standard error. */
export class TurnProgress {
  /** Each command of the turn with its output, unfolded. */
  readonly commands: string[] = [];
  /** A call starts again each time that it resumes from a question. */
  readonly #running = new Set<string>();

  /** @param unfoldHint Tells how to see the lines that are folded away. */
  constructor(private readonly unfoldHint = "") {}

  linesFor(event: AgentEvent): ProgressLine[] {
    switch (event.type) {
      case "skill_loaded":
        return [{ text: plainLine(`+ Loaded ${event.skill} ${describeTools(event.tools)}`) }];
      case "skill_unloaded":
        return [{ text: plainLine(`- Unloaded ${event.skill}`) }];
      case "tool_started":
        if (this.#running.has(event.id)) return [];
        this.#running.add(event.id);
        return [
          { text: cutToScreen(`${event.parent ? "  " : ""}* ${plainLine(`${event.tool} ${mainArgument(event)}`)}`) },
        ];
      case "tool_progress": {
        const { tool, progress, total, message = "" } = event;
        return [{ text: cutToScreen(`  ${plainLine(`${tool} ${progress}${total ? `/${total}` : ""} ${message}`)}`) }];
      }
      case "tool_finished":
        this.#running.delete(event.id);
        return this.#finished(event);
      case "turn_stopped":
      case "notice":
        return [{ text: plainLine(`! ${event.message}`), isWarning: true }];
      default:
        return [];
    }
  }

  #finished(event: Extract<AgentEvent, { type: "tool_finished" }>): ProgressLine[] {
    const { tool, ok, outcome, result } = event;
    const warning = (text: string): ProgressLine => ({ text: cut(plainLine(text), ERROR_WIDTH), isWarning: true });
    if (outcome === "cancelled") return [];
    if (outcome === "rejected") return [warning(`! ${tool} was rejected.`)];
    const lines = outputLines(ok ? result : result.replace(/^Error: /, ""));
    if (tool !== "run_command") return ok ? [] : [warning(`! ${tool} failed: ${lines.join(" ")}`)];
    this.commands.push([`$ ${plain(mainArgument(event))}`, ...lines].join("\n"));
    return ok ? this.#fold(lines) : [warning(`! ${tool} failed: ${lines[0]}`), ...this.#fold(lines.slice(1))];
  }

  #fold(output: string[]): ProgressLine[] {
    const lines = output.filter((line) => line.trim());
    const hidden = lines.length - FIRST_OUTPUT_LINES - LAST_OUTPUT_LINES;
    if (hidden > 1) lines.splice(FIRST_OUTPUT_LINES, hidden, `... ${hidden} more lines ${this.unfoldHint}`.trim());
    return lines.map((line) => ({ text: cutToScreen(OUTPUT_INDENT + line.replaceAll("\t", "    ")) }));
  }
}

function mainArgument({ tool, args }: { tool: string; args: unknown }): string {
  const key = MAIN_ARGUMENTS.get(tool);
  const value = key && isRecord(args) ? args[key] : undefined;
  return typeof value === "string" ? value : (JSON.stringify(args) ?? "");
}

/** A progress bar redraws its line after each carriage return, so only its last state is kept. */
function outputLines(text: string): string[] {
  return text.split("\n").map((line) => plain(line.trimEnd().split("\r").at(-1) ?? ""));
}

function cutToScreen(line: string): string {
  return cut(line, process.stderr.columns || PIPE_WIDTH);
}

function describeTools(tools: string[]): string {
  if (tools.length === 0) return "";
  return tools.length > MAX_TOOLS_NAMED ? `(${tools.length} tools)` : `(${tools.join(", ")})`;
}
