import type { AgentEvent } from "../../telemetry/events.js";
import { SubagentLabels } from "../../telemetry/subagent-labels.js";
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
  ["delegate", "task"],
  ["ask_user", "question"],
]);

interface ProgressLine {
  text: string;
  isWarning?: boolean;
}

/** Reports a turn's skills, calls and command output, as lines of plain text for standard error. */
export class TurnProgress {
  /** Each command of the turn with its output, unfolded. */
  readonly commands: string[] = [];
  /** A call starts again each time that it resumes from a question. */
  readonly #running = new Set<string>();
  /** The commands that have ended, and whose output is still to come. */
  readonly #ended = new Map<string, { command: string; ok: boolean }>();
  /** The call that the last printed line is about. */
  #lastCall: string | undefined;
  readonly #labels = new SubagentLabels();

  /** @param unfoldHint Tells how to see the lines that are folded away. */
  constructor(
    private readonly print: (line: ProgressLine) => void,
    private readonly unfoldHint = "",
  ) {}

  readonly onEvent = (event: AgentEvent): void => {
    const line = this.#lineFor(event);
    if (!line) return;
    this.#lastCall = "id" in event ? event.id : undefined;
    this.print(line);
  };

  readonly onResult = (callId: string, text: string): void => {
    const ended = this.#ended.get(callId);
    if (!ended) return;
    this.#ended.delete(callId);
    const lines = outputLines(text);
    this.commands.push([`$ ${plain(ended.command)}`, ...lines].join("\n"));
    // A failure's first line has been printed as a warning.
    const folded = this.#fold(ended.ok ? lines : lines.slice(1));
    if (folded.length > 0 && this.#lastCall !== callId) this.print({ text: callLine("  Output of", ended.command) });
    this.#lastCall = callId;
    for (const line of folded) this.print({ text: cutToScreen(OUTPUT_INDENT + line.replaceAll("\t", "    ")) });
  };

  #lineFor(event: AgentEvent): ProgressLine | undefined {
    const indent = event.parent ? `  ${this.#labels.prefixOf(event)}` : "";
    switch (event.type) {
      case "skill_loaded":
        return { text: indent + plainLine(`+ Loaded ${event.skill} ${describeTools(event.tools)}`) };
      case "skill_unloaded":
        return { text: indent + plainLine(`- Unloaded ${event.skill}`) };
      case "tool_started":
        if (this.#running.has(event.id)) return undefined;
        this.#running.add(event.id);
        return { text: callLine(`${indent}* ${plainLine(this.#labels.ofCall(event))}`, mainArgument(event)) };
      case "tool_progress": {
        const { tool, progress, total, message = "" } = event;
        return { text: cutToScreen(`  ${plainLine(`${tool} ${progress}${total ? `/${total}` : ""} ${message}`)}`) };
      }
      case "tool_finished":
        return this.#finish(event, indent);
      case "turn_stopped":
      case "notice":
        return { text: plainLine(`! ${event.message}`), isWarning: true };
      default:
        return undefined;
    }
  }

  #finish(event: Extract<AgentEvent, { type: "tool_finished" }>, indent: string): ProgressLine | undefined {
    const { id, tool, parent, ok, outcome, result } = event;
    this.#running.delete(id);
    const hasOutput = tool === "run_command" && !parent && (ok || outcome === "failed");
    if (hasOutput) this.#ended.set(id, { command: mainArgument(event), ok });
    if (ok || outcome === "cancelled") return undefined;
    const error = result.replace(/^Error: /, "");
    const what = outcome === "rejected" ? "was rejected." : `failed: ${hasOutput ? error.split("\n")[0] : error}`;
    return { text: indent + cut(plainLine(`! ${this.#labels.ofCall(event)} ${what}`), ERROR_WIDTH), isWarning: true };
  }

  #fold(output: string[]): string[] {
    const lines = output.filter((line) => line.trim());
    const hidden = lines.length - FIRST_OUTPUT_LINES - LAST_OUTPUT_LINES;
    if (hidden > 1) lines.splice(FIRST_OUTPUT_LINES, hidden, `... ${hidden} more lines ${this.unfoldHint}`.trim());
    return lines;
  }
}

function mainArgument({ tool, args }: { tool: string; args: unknown }): string {
  const key = MAIN_ARGUMENTS.get(tool);
  const value = key && isRecord(args) ? args[key] : undefined;
  return typeof value === "string" ? value : (JSON.stringify(args) ?? "");
}

/** A script's line breaks are marked, since its lines would otherwise read as one command. */
function callLine(label: string, argument: string): string {
  return cutToScreen(`${label} ${plainLine(argument.trim().replace(/\n+/g, " ⏎ "))}`);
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
