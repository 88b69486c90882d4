import { readFile, stat } from "node:fs/promises";
import { isAbsolute, relative } from "node:path";
import { runInNewContext } from "node:vm";
import picomatch from "picomatch";
import { z } from "zod";
import { SkillgateError } from "../../util/errors.js";
import { decodeFile } from "../../util/text-file.js";
import { listFiles, MAX_SEARCHED_MEGABYTES, Pattern } from "../../workspace/ripgrep.js";
import { cleanPath, modelPath, readablePath, restatePath, skillsInReach } from "../file-paths.js";
import type { CallContext } from "../tool.js";
import { type BuiltInTool, builtInTool } from "./built-in-tool.js";
import { bindsWorkspaceTool } from "./workspace-tools.js";

const MAX_RESULTS = 100;
const EXCERPT = { characters: 160, beforeMatch: 40 };
const BATCH = { files: 200, characters: 4_000_000 };
const GLOB_MILLISECONDS = 2000;

export const searchFilesTool: BuiltInTool = builtInTool({
  name: "search_files",
  aliases: ["Grep", "Glob"],
  description: "List the workspace's and loaded skills' files by glob, or find their lines with a text or regex.",
  parameters: z.object({ glob: z.string().optional(), text: z.string().optional() }),
  readOnly: true,
  readsWorkspace: true,
  givesWay: true,
  isBound: bindsWorkspaceTool("search_files"),
  run: ({ glob: written, text }, context) =>
    context.workspace.exclusive(async () => {
      const { workspace, signal } = context;
      const glob = written && restatePath(written, context).path;
      // A sibling's files are searched only when the glob leads there.
      const skills = glob?.startsWith("skills/") ? skillsInReach(context) : context.skills;
      const pattern = text ? await Pattern.of(text, signal) : undefined;
      const found = await (pattern ? pattern.filesIn(workspace, signal) : listFiles(workspace, signal));
      const ofSkills = skills.flatMap((skill) => skill.files.map((file) => modelPath(skill, file)));
      const all = [...new Set([...found.sort(), ...ofSkills])];
      const paths = withoutSecrets(glob ? matchingGlob(all, glob, workspace.folder) : all, context);

      const results: string[] = [];
      for await (const result of pattern ? matchingLines(paths, pattern, context) : paths) {
        if (results.length === MAX_RESULTS)
          return { text: `${results.join("\n")}\n[There are more. Narrow the glob or the text.]` };
        results.push(result);
      }
      return { text: results.join("\n") || "Nothing matches. Files that git ignores are not searched." };
    }, context.signal),
});

function* withoutSecrets(paths: string[], { workspace }: CallContext): Generator<string> {
  for (const path of paths) if (!workspace.isSecret(path)) yield path;
}

/** A glob with no slash matches at any depth, and one that names a folder matches all that is in it. */
function matchingGlob(paths: string[], glob: string, folder: string): string[] {
  const clean = cleanPath(isAbsolute(glob) ? relative(folder, glob) : glob);
  if (/^\.\.(\/|$)/.test(clean)) throw new SkillgateError(`${glob} is outside the workspace.`);
  if (/^\.\/?$/.test(clean)) return paths;
  const whole = clean.includes("/") ? clean.replace(/\/$/, "") : `**/${clean}`;
  const filter = (): string[] => {
    const isMatch = picomatch(whole.endsWith("*") ? whole : [whole, `${whole}/**`], { dot: true });
    return paths.filter((path) => isMatch(path));
  };
  try {
    // A glob becomes a regular expression that may backtrack for hours, and only `vm` can interrupt one.
    return runInNewContext("filter()", { filter }, { timeout: GLOB_MILLISECONDS });
  } catch {
    throw new SkillgateError("The glob is too complex. Use fewer wildcards.");
  }
}

interface Source {
  path: string;
  lines: string[];
}

/**
 * Searches the files again as `read_file` would show them. If a match inside a secret counted, a model could guess the
 * secret bit by bit.
 */
async function* matchingLines(paths: Iterable<string>, pattern: Pattern, context: CallContext): AsyncGenerator<string> {
  for await (const batch of inBatches(paths, context)) {
    const input = batch.map(({ lines }) => `${lines.join("\n")}\n`).join("");
    const matches = await pattern.linesIn(input, MAX_RESULTS + 1, context.signal);
    let linesBefore = 0;
    for (const { path, lines } of batch) {
      for (const match of matches) {
        const line = match.line - linesBefore;
        if (line >= 1 && line <= lines.length) yield `${path}:${line}: ${excerpt(lines[line - 1] ?? "", match.offset)}`;
      }
      linesBefore += lines.length;
    }
  }
}

async function* inBatches(paths: Iterable<string>, context: CallContext): AsyncGenerator<Source[]> {
  let batch: Source[] = [];
  let characters = 0;
  for (const path of paths) {
    context.signal.throwIfAborted();
    // A file that may not be read, or has just gone, is passed over.
    const text = await shownText(path, context).catch(() => undefined);
    if (!text) continue;
    batch.push({ path, lines: text.replace(/\r?\n$/, "").split(/\r?\n/) });
    characters += text.length;
    if (batch.length < BATCH.files && characters < BATCH.characters) continue;
    yield batch;
    batch = [];
    characters = 0;
  }
  if (batch.length > 0) yield batch;
}

async function shownText(path: string, context: CallContext): Promise<string | undefined> {
  const file = readablePath(path, context);
  if ((await stat(file)).size > MAX_SEARCHED_MEGABYTES * 2 ** 20) return undefined;
  const decoded = await decodeFile(await readFile(file));
  return decoded && context.secrets.redact(decoded.text);
}

function excerpt(line: string, offset: number): string {
  if (line.length <= EXCERPT.characters) return line;
  const start = Math.max(0, Buffer.from(line).toString("utf8", 0, offset).length - EXCERPT.beforeMatch);
  const end = start + EXCERPT.characters;
  return `${start > 0 ? "…" : ""}${line.slice(start, end).toWellFormed()}${end < line.length ? "…" : ""}`;
}
