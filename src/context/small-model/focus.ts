import type { Skill } from "../../catalog/skill.js";
import { scriptsOf, wantsShell } from "../../catalog/wants-shell.js";
import type { ThreadSkills } from "../../thread/thread-skills.js";
import type { Binding, Tool } from "../../tools/tool.js";
import { estimateTokens } from "../../util/tokens.js";
import { type Document, documentsOf, lineFinder, readDocuments } from "./documents.js";
import { asksForFileChange } from "./file-request.js";
import type { Turn } from "./turn.js";

const MAX_INLINED_TOKENS = 2500;
const MAX_INLINED_SHARE = 0.25;
/** In files shorter than this, the model finds the right line by itself. */
const MIN_SEARCHED_TOKENS = 700;

/** The part of the binding that a small model sees during one turn. */
export interface Focus extends Binding {
  /** The files that are shown with the instructions, because a small model often skips one that it is told to read. */
  inlined: Document[];
  /** The lines of the skills' files that match a user's message. */
  matchingLines(request: string): string[];
  /** The names of the tools in view that come from the chosen skill. */
  ownTools: string[];
  /** The request cannot be met without a call, because the answer is in a tool, a script or a file. */
  needsCall: boolean;
}

/** Keeps the chosen skill in view, with what it needs. Every other tool would only be a wrong one to call. */
export function focusOn(
  thread: ThreadSkills,
  binding: Binding,
  turn: Turn,
  chosen: Skill | undefined,
  window: number,
): Focus {
  const toolsOf = (skill: Skill): Tool[] => binding.toolsBySkill.get(skill) ?? [];
  const hasTools = (skill: Skill): boolean => toolsOf(skill).length > 0;
  // A skill with tools of its own reaches its dependencies' tools through them.
  const needed = chosen
    ? thread.catalog.loadOrder(chosen).filter((skill) => skill === chosen || !(hasTools(chosen) && hasTools(skill)))
    : [];
  const skills = binding.skills.filter((skill) => skill.always || needed.includes(skill));

  // Beside tools, a file is usually a fallback or a manual, and the model would answer from it instead of calling them.
  const documents = skills.filter((skill) => !hasTools(skill)).flatMap((skill) => readDocuments(thread, skill));
  const tokens = estimateTokens(documents.map(({ text }) => text).join("\n"));
  const inlined = tokens <= Math.min(MAX_INLINED_TOKENS, window * MAX_INLINED_SHARE) ? documents : [];
  const hasUnread = skills.flatMap(documentsOf).length > inlined.length;

  const idsOf = (some: Skill[]): Set<string> => new Set(some.flatMap(toolsOf).map(({ id }) => id));
  const [inView, own, unlocked] = [idsOf(skills), idsOf(needed), idsOf(binding.skills)];
  // Given both, the model would read a table and do the sums itself instead of passing it to the tool.
  const toolTakesFiles = needed.flatMap(toolsOf).some(takesFile);
  const wasCut = turn.calls.some(({ result }) => result.text.includes("read_file"));
  const usesShell = skills.some((skill) => scriptsOf(skill).length > 0 || (wantsShell(skill) && !hasTools(skill)));
  const readsFiles = hasUnread || wasCut || (thread.workspace.hasFiles() && !toolTakesFiles);
  const { isUsersFolder } = thread.workspace;
  const changesFiles =
    (isUsersFolder || needed.length > 0) &&
    !needed.some(hasTools) &&
    asksForFileChange(turn, thread.workspace.hasFiles());
  const usefulBuiltIns: Record<string, boolean> = {
    read_file: readsFiles,
    search_files: readsFiles && isUsersFolder,
    write_file: usesShell || changesFiles,
    edit_file: changesFiles && readsFiles,
    run_command: usesShell,
  };
  // What is neither built in nor unlocked by a skill is a tool of the host's that is always bound.
  const isInView = (tool: Tool): boolean =>
    tool.isBuiltIn ? usefulBuiltIns[tool.id] === true : inView.has(tool.id) || !unlocked.has(tool.id);
  const tools = new Map(
    [...binding.tools]
      .filter(([, tool]) => isInView(tool))
      .map(([name, tool]) => [name, { ...tool, description: tool.smallModelDescription ?? tool.description }]),
  );

  const isCallable = (skill: Skill): boolean =>
    hasTools(skill) ||
    scriptsOf(skill).length > 0 ||
    (documents.length > inlined.length && documentsOf(skill).length > 0);
  return {
    ...binding,
    skills,
    tools,
    inlined,
    matchingLines: lineFinder(tokens >= MIN_SEARCHED_TOKENS ? documents : []),
    ownTools: [...tools].flatMap(([name, { id }]) => (own.has(id) ? [name] : [])),
    needsCall: tools.size > 0 && (turn.hasAttachments || changesFiles || needed.some(isCallable)),
  };
}

function takesFile({ parameters }: Tool): boolean {
  return Object.keys(parameters.properties ?? {}).some((name) => /path|file/i.test(name));
}
