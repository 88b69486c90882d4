import { existsSync } from "node:fs";
import { join } from "node:path";
import { withThreadVariables } from "../catalog/conventions/fill-in.js";
import { exists, pathForModel, pathSegment, placeOf, replacePaths } from "../catalog/conventions/written-paths.js";
import { skillKey } from "../catalog/names.js";
import type { Skill } from "../catalog/skill.js";
import { locateInSkills } from "./file-paths.js";
import type { CallScope } from "./tool.js";

type Scope = Pick<CallScope, "skills" | "catalog" | "workspace" | "thread">;

const MAX_HINTS = 3;
const relativePath = String.raw`(?:\./)?(${pathSegment}(?:/${pathSegment})*)`;
const runner = String.raw`(?:(?:ba|z)?sh|source|python[\d.]*|node|bun|deno run|uv run|tsx|ruby|perl|pwsh|npx|cat|head)\b`;
/** A path that a command runs or reads: its first word, or what follows an interpreter and its options. */
const usedPath = new RegExp(
  String.raw`((?:^|[;&|(\n])[ \t]*(?:\w+=\S* +)*(?:${runner}(?: +-[\w-]+)* +){0,3}["']?)${relativePath}(?![^\s"';&|)])`,
  "gu",
);
const anyPath = new RegExp(String.raw`(?<![\w/.-])${relativePath}`, "gu");
const changesFolder = /(?<![\w/.-])(?:cd|pushd)\s+\S+/;

/**
 * Gives a command with the paths that skills write turned into those of the sandbox, and the skills that they lead to.
 * A here-document is left as it is, since it is the content of a file.
 */
export function resolveCommand(command: string, scope: Scope): { text: string; skills: Skill[] } {
  const skills = new Set<Skill>();
  const [, line = "", document = ""] = /^(.*?)(<<.*)?$/s.exec(command) ?? [];
  const staysUntil = (text: string): number => {
    const move = changesFolder.exec(text);
    return move ? move.index + move[0].length : text.length;
  };
  const use = (place: { skill: Skill; file: string } | undefined): string | undefined => {
    // The result is shell text, and a skill's name may hold any character.
    if (!place || /[^\p{L}\p{N}._-]/u.test(skillKey(place.skill.name))) return undefined;
    skills.add(place.skill);
    return pathForModel(place);
  };

  const lastInWorkspace = staysUntil(line);
  let text = replacePaths(line, (path, offset) => {
    const variable = /^\$\{?(\w+)/.exec(path.text)?.[1];
    if (variable && line.includes(`${variable}=`)) return undefined;
    if (path.root === "parent" && offset > lastInWorkspace) return undefined;
    if (path.root === "catalog" && existsSync(join(scope.workspace.folder, path.text))) return undefined;
    if (path.root === "guess" && !path.rest) return undefined;
    // With no file after it, a word in braces is more likely text, such as the pattern of a search.
    if (!variable && !path.rest && !/\bcd +"?$/.test(line.slice(0, offset))) return undefined;
    const newest = scope.skills.at(-1);
    return use(locateInSkills(path, scope) ?? (variable && newest ? placeOf(path, newest) : undefined));
  });

  const used = [...text.matchAll(usedPath)].map(([, , file]) => file);
  const named = [...text.matchAll(anyPath)].map(([, file]) => file);
  const lastBeforeMove = staysUntil(text);
  text = text.replace(usedPath, (match: string, before: string, file: string, offset: number) => {
    const isProgram = !match.slice(before.length).includes("/") && !/\w +["']?$/.test(before);
    // A path that is also named in another way may be one that the command itself makes.
    const isOnlyUsed = named.filter((other) => other === file).length <= used.filter((other) => other === file).length;
    const skill = offset < lastBeforeMove && !isProgram && isOnlyUsed ? ownerOf(file, scope) : undefined;
    const path = skill?.files.includes(file) && use({ skill, file });
    return path ? before + path : match;
  });
  return { text: withThreadVariables(text, scope.thread) + document, skills: [...skills] };
}

/** The newest loaded skill that has this path, unless the workspace has it too. */
function ownerOf(file: string, { skills, workspace }: Scope): Skill | undefined {
  const skill = skills.findLast((loaded) => exists({ skill: loaded, file }));
  return skill && !existsSync(join(workspace.folder, file)) ? skill : undefined;
}

/** For a command that did not find a file: where the skills' files that it names really are. */
export function pathHints(command: string, output: string, scope: Scope): string[] {
  if (!/no such file|not found|cannot (find|open)|can't open|ENOENT|does not exist/i.test(output)) return [];
  const files = new Set([...command.matchAll(anyPath)].map(([, file = ""]) => file));
  const hints = [...files].flatMap((file) => {
    const skill = /[./]/.test(file) && output.includes(file) ? ownerOf(file, scope) : undefined;
    return skill ? [`${file} is at ${pathForModel({ skill, file })}.`] : [];
  });
  if (changesFolder.test(command) && (hints.length > 0 || output.includes("skills/"))) {
    hints.unshift(
      'The folder skills/ is in the workspace. Before a cd, keep its place with W=$PWD, and use "$W"/skills/….',
    );
  }
  return hints.slice(0, MAX_HINTS).map((hint) => `[${hint}]`);
}
