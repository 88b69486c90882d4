import picomatch from "picomatch";
import { hasOwnTools } from "../../catalog/code.js";
import { nearestNames } from "../../catalog/names.js";
import type { Skill } from "../../catalog/skill.js";
import type { BuiltInTool } from "../builtin/built-in-tool.js";
import { BUILT_IN_TOOLS, builtInNamed } from "../builtin/index.js";
import type { CallScope } from "../tool.js";

/** Says why a tool did not run, and which skill would unlock it. No server is started to find out. */
export function explainLocked(name: string, scope: CallScope): string {
  const refusal = `The tool "${name}" is not available, so it did not run.`;
  const skill = scope.catalog.find(name);
  const builtIn = builtInNamed(name);
  const owners = builtIn && !builtIn.givesWay ? [] : ownersOf(name, scope, builtIn !== undefined);
  if (builtIn && owners.length === 0) return `${refusal} ${whenBound(builtIn)}`;
  const ours = BUILT_IN_TOOLS.find(({ aliases }) => aliases?.includes(name));
  if (ours && scope.tools.get(ours.name)?.isBuiltIn) return `${refusal} Here it is called ${ours.name}.`;
  if (owners.length === 0 && skill) owners.push(skill);
  const isLoaded = (owner: Skill): boolean => scope.skills.some((loaded) => loaded.name === owner.name);
  const locked = owners.filter((owner) => !isLoaded(owner) && !owner.userOnly).slice(0, 3);
  if (locked.length) {
    const names = locked.map((owner) => `"${owner.name}"`).join(" or ");
    return `${refusal} Load the skill ${names} with load_skill; its tools can be called in the step after that.`;
  }
  const outages = [...scope.outages].filter(
    ([skill]) => owners.length === 0 || owners.some((owner) => owner.name === skill.name),
  );
  if (outages.length) return `${refusal} ${outages.map(([skill, cause]) => `"${skill.name}": ${cause}`).join(" ")}`;
  const nearest = nearestNames(name, [...scope.tools.keys()], 5).join(", ");
  // A server's tools are unknown until it first connects.
  const unexplored = scope.catalog.skills.filter(
    (skill) =>
      !isLoaded(skill) &&
      !skill.userOnly &&
      !scope.threadSkills.knownToolNames(skill).length &&
      Object.values(skill.servers).some((server) => !server.includeTools),
  );
  const guess = unexplored
    .slice(0, 3)
    .map((skill) => `"${skill.name}"`)
    .join(" or ");
  return [
    refusal,
    nearest && `The nearest available tools: ${nearest}.`,
    guess && `It may belong to a skill that is not loaded, such as ${guess}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function whenBound({ name, managesSkills }: BuiltInTool): string {
  if (managesSkills) return "The skills give it nothing to do at present.";
  if (name === "read_file") return "There is nothing to read: the workspace is empty, and no loaded skill has files.";
  return "It is built in, and is unlocked in the step after loading a skill that has scripts or no tools of its own.";
}

/** Many skills mention a built-in tool's name without having such a tool, so for that only sure clues count. */
function ownersOf(name: string, scope: CallScope, isBuiltIn: boolean): Skill[] {
  const word = new RegExp(`(?<![\\w-])${name.replace(/[^\w-]/g, ".")}(?![\\w-])`);
  const clues: ((skill: Skill) => boolean)[] = [
    (skill) => scope.threadSkills.knownToolNames(skill).includes(name) || skill.includeTools.includes(name),
    (skill) => Object.values(skill.servers).some((server) => picomatch.isMatch(name, server.includeTools ?? [])),
  ];
  const mentions: typeof clues = [
    (skill) => hasOwnTools(skill) && skill.allowedTools.includes(name),
    (skill) => word.test(skill.toolsModule?.source ?? ""),
    (skill) => hasOwnTools(skill) && word.test(skill.body),
  ];
  for (const clue of isBuiltIn ? clues : [...clues, ...mentions]) {
    const owners = scope.catalog.skills.filter(clue);
    if (owners.length) return owners;
  }
  return [];
}
