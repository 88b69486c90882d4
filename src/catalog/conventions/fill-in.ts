import { fingerprintOf } from "../../util/fingerprint.js";
import { skillKey } from "../names.js";
import type { Skill } from "../skill.js";
import type { CatalogView } from "../view.js";
import { ArgumentFiller, MAX_ARGUMENT_CHARACTERS } from "./arguments.js";
import { type MarkdownPart, markdownParts } from "./markdown-parts.js";
import { fetchesPages, HOW_TO_FETCH } from "./web-fetch.js";
import { locate, pathForModel, placeOf, replacePaths, variablePattern } from "./written-paths.js";

/** What the instructions of a skill are filled in from. */
export interface FillContext {
  /** The skills that the caller may use. */
  catalog: CatalogView;
  thread: string;
  /** What the user typed after the skill's name. It is absent when the model loaded the skill. */
  arguments?: string;
}

const projectFolder = new RegExp(variablePattern("CLAUDE_PROJECT_DIR"), "g");
const dataFolder = new RegExp(variablePattern("CLAUDE_PLUGIN_DATA"), "g");
const sessionId = new RegExp(variablePattern("(?:CLAUDE|HERMES)_SESSION_ID"), "g");
/** VS Code asks the user for `${input:name}`. What follows the name is a hint or a default. */
const input = /\$\{input:([^{}\n]{1,200})\}/g;
const RUN_FIRST =
  'Before anything else, use run_command for each command below that is marked "output of", and read its output as standing there.';
/** Other agents' tools whose names do not lead a model to ours. */
const counterparts: [RegExp, string][] = [
  [/\bSkill`? tool\b/, "the Skill tool is load_skill"],
  [/\bapply_patch\b/, "apply_patch is edit_file"],
  [/\bview_image\b/, "view_image is read_file"],
];

/** A skill's instructions as the model reads them. Every way in fills them in here, and nothing is run for it. */
export function filledBody(skill: Skill, context: FillContext): string {
  if (skill.isStub) return skill.body + stubArguments(skill, context);
  const parts = markdownParts(withVariables(skill, context));
  const filler = new ArgumentFiller(skill, parts, context.arguments);
  const names = counterparts.flatMap(([pattern, sentence]) => (pattern.test(skill.body) ? [sentence] : []));
  return [
    parts.some(({ kind }) => kind === "command") && RUN_FIRST,
    parts.map((part) => shown(part, filler.fill(part))).join(""),
    filler.legend(),
    fetchesPages(skill) && HOW_TO_FETCH,
    names.length > 0 && `Here, ${names.join(", and ")}.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** The arguments come after this, so that nothing in them is taken for a variable. */
function withVariables(skill: Skill, { catalog, thread }: FillContext): string {
  const body = replacePaths(skill.body, (path) => {
    const found = locate(path, skill, catalog);
    // Without a file after it, such a path may well be about the user's project, or about some other skill.
    const isCertain = path.root === "skill" || path.root === "plugin" || found?.file;
    const place = isCertain ? (found ?? placeOf(path, skill)) : undefined;
    return place && pathForModel(place);
  });
  return withThreadVariables(body, thread)
    .replace(dataFolder, "$$HOME")
    .replace(input, "<$1, from the user's request; ask if it is missing>");
}

/** Clients choose a thread's id, and the result may end up in a command, so a hash stands for it. */
export function withThreadVariables(text: string, thread: string): string {
  return text.replace(projectFolder, ".").replace(sessionId, () => fingerprintOf(thread).slice(0, 16));
}

function shown({ kind, open, close }: MarkdownPart, text: string): string {
  if (kind !== "command") return open + text + close;
  return open.startsWith("!")
    ? `(output of ${close}${text}${close})`
    : `Output of:\n${open.replace("!", "sh")}${text}${close}`;
}

/** A sub-agent sees only its task, so the arguments travel in that. */
function stubArguments({ name }: Skill, { arguments: typed }: FillContext): string {
  if (!typed || typed.length > MAX_ARGUMENT_CHARACTERS) return "";
  return `\nMake this the first paragraph of the task, exactly: /${skillKey(name)} ${typed.replace(/\n\s*\n/g, "\n")}`;
}
