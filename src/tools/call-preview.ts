// What a person reads before they approve a call. It is plain data, so a terminal or a page can draw it.

import { readFile, stat } from "node:fs/promises";
import { structuredPatch } from "diff";
import type { Secrets } from "../telemetry/secrets.js";
import { SkillgateError } from "../util/errors.js";
import { decodeFile } from "../util/text-file.js";
import { revealInvisible } from "../util/visible-text.js";
import type { Workspace } from "../workspace/workspace.js";
import { applyEdit, type Edit } from "./builtin/exact-edit.js";
import { cleanPath } from "./file-paths.js";
import type { ToolArguments, ToolCall } from "./tool.js";

const MAX_COMPARED_BYTES = 4 * 1024 * 1024;
/** Comparing takes time in the square of the lines that differ. */
const MAX_CHANGED_LINES = 2000;

export interface PreviewSection {
  title: string;
  /** Each line of a `diff` starts with `+`, `-`, a space, `@@`, or `\` for a remark. */
  format: "text" | "diff";
  lines: string[];
}

interface Files {
  workspace: Workspace;
  secrets: Secrets;
}

/**
 * A command as its script, a change to a file as a diff against the file as it is now, and any other call as its
 * arguments. Nothing is cut, and invisible characters are spelled out.
 */
export async function previewCall(call: Pick<ToolCall, "name" | "args">, files: Files): Promise<PreviewSection[]> {
  const sections = await sectionsOf(call.name, call.args, files);
  return sections.map(({ title, format, lines }) => ({
    title: revealInvisible(title),
    format,
    lines: lines.map(revealInvisible),
  }));
}

async function sectionsOf(name: string, args: ToolArguments, files: Files): Promise<PreviewSection[]> {
  const { command, path, content, old_text: oldText, new_text: newText, all } = args;
  const others = (...shown: string[]): PreviewSection[] =>
    argumentSections(Object.entries(args).filter(([key]) => !shown.includes(key)));

  if (name === "run_command" && typeof command === "string")
    return [{ title: "Command", format: "text", lines: command.split("\n") }, ...others("command")];
  if (name === "write_file" && typeof path === "string" && typeof content === "string")
    return [writeSection(path, await currentText(path, files), content), ...others("path", "content")];
  if (name === "edit_file" && typeof path === "string" && typeof oldText === "string" && typeof newText === "string") {
    const edit = { old_text: oldText, new_text: newText, all: all === true };
    return [editSection(path, await currentText(path, files), edit), ...others("path", "old_text", "new_text", "all")];
  }
  return others();
}

/** A text of several lines, such as SQL or a letter, gets a section of its own. */
function argumentSections(entries: [string, unknown][]): PreviewSection[] {
  const isLong = ([, value]: [string, unknown]): boolean => typeof value === "string" && value.includes("\n");
  const lines = entries.filter((entry) => !isLong(entry)).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  const texts = entries.filter(isLong).map(([title, value]) => ({ title, lines: String(value).split("\n") }));
  return [...(lines.length > 0 ? [{ title: "Arguments", lines }] : []), ...texts].map((section) => ({
    ...section,
    format: "text",
  }));
}

type Current = { text: string } | "missing" | "unreadable";

/** The file as the model would see it. A write keeps the secrets that are redacted here, so they are no change. */
async function currentText(path: string, { workspace, secrets }: Files): Promise<Current> {
  try {
    return await workspace.exclusive(async () => {
      const file = workspace.resolve(cleanPath(path));
      const stats = await stat(file);
      if (!stats.isFile() || workspace.isSecret(file) || stats.size > MAX_COMPARED_BYTES) return "unreadable";
      const decoded = await decodeFile(await readFile(file));
      return decoded ? { text: secrets.redact(decoded.text) } : "unreadable";
    });
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ENOENT" ? "missing" : "unreadable";
  }
}

function writeSection(path: string, current: Current, content: string): PreviewSection {
  const changes = typeof current === "object" ? diffLines(current.text, content) : undefined;
  if (changes)
    return { title: changes.length ? `Change ${path}` : `Write ${path}, unchanged`, format: "diff", lines: changes };
  const title = current === "missing" ? `New file ${path}` : `Replace all of ${path} with`;
  return { title, format: "diff", lines: marked("+", content.replace(/\n$/, "")) };
}

function editSection(path: string, current: Current, edit: Edit): PreviewSection {
  const changes = typeof current === "object" ? editedLines(current.text, edit) : undefined;
  if (changes) return { title: `Change ${path}`, format: "diff", lines: changes };
  // The text may yet be there when the call runs, as after an earlier call of the same reply.
  const title = `In ${path}, replace ${edit.all ? "every match" : "one match"}`;
  return { title, format: "diff", lines: [...marked("-", edit.old_text), ...marked("+", edit.new_text)] };
}

/** Undefined if the edit does not fit the text. */
function editedLines(text: string, edit: Edit): string[] | undefined {
  try {
    // An edit keeps the file's line endings, so they are left out of the comparison.
    return diffLines(text.replaceAll("\r\n", "\n"), applyEdit(text, edit).text.replaceAll("\r\n", "\n"));
  } catch (error) {
    if (error instanceof SkillgateError) return undefined;
    throw error;
  }
}

/** Undefined if the texts differ too much to compare. */
function diffLines(before: string, after: string): string[] | undefined {
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: MAX_CHANGED_LINES });
  return patch?.hunks.flatMap(({ oldStart, lines }) => [`@@ line ${oldStart}`, ...lines]);
}

function marked(mark: string, text: string): string[] {
  return text.split("\n").map((line) => mark + line);
}
