import { directDependencies } from "../catalog/dependencies.js";
import { listingOf } from "../catalog/listing.js";
import { skillKey } from "../catalog/names.js";
import type { Skill } from "../catalog/skill.js";
import { versionOf } from "../catalog/version.js";
import { wantsShell } from "../catalog/wants-shell.js";
import { searchSkillsTool } from "../context/shortlist.js";
import type { Step } from "../context/step.js";
import type { LoadCause } from "../telemetry/events.js";
import { readFileTool, writeFileTool } from "../tools/builtin/read-file.js";
import { runCommandTool } from "../tools/builtin/run-command.js";
import { Requirements } from "../tools/requirements.js";
import { builtInTool, type Tool } from "../tools/tool.js";
import { MAX_TOOLS } from "../tools/tool-names.js";
import { messageOf, SkillgateError } from "../util/errors.js";

export interface Load {
  /** The skill, after its dependencies. */
  load: string[];
  warnings: string[];
}

/** Starts what the skill and its dependencies need. If any of it fails, none is loaded; only an optional dependency may be down. */
export async function loadSkill(step: Step, skill: Skill, by: LoadCause): Promise<Load> {
  const { toolbox, hostTools, state, emit, catalog, caller } = step;
  const startedAt = performance.now();
  const elapsed = (): number => Math.round(performance.now() - startedAt);
  const fail = (error: string): never => {
    emit({ type: "skill_failed", ...versionOf(skill), milliseconds: elapsed(), error });
    throw new SkillgateError(`The skill "${skill.name}" could not be loaded. ${error}`);
  };
  const result: Load = { load: [], warnings: [] };
  const isRequired = (member: Skill): boolean =>
    catalog
      .loadOrder(skill)
      .some(({ dependencies }) =>
        dependencies.some(({ name, optional }) => !optional && catalog.find(name) === member),
      );
  const start = async (member: Skill): Promise<{ member: Skill; tools: string[] }> => {
    const tools = await toolbox.toolsOf(member, { isLoading: true, caller }).catch((error) => {
      if (member === skill) throw error;
      if (isRequired(member)) throw new Error(`It depends on "${member.name}": ${messageOf(error)}`);
      result.warnings.push(`The tools of "${member.name}" are unavailable. ${messageOf(error)}`);
      return [];
    });
    return { member, tools: tools.map(({ name }) => name) };
  };
  const started = await (async () => Promise.all(catalog.loadOrder(skill).map(start)))().catch((error) =>
    fail(messageOf(error)),
  );

  const members = started.map(({ member }) => member);
  const count = started.reduce((sum, { tools }) => sum + tools.length, 0);
  const room = MAX_TOOLS - fixedTools(step, members).length;
  if (count > room) {
    fail(
      `It brings ${count} tools, but providers take ${MAX_TOOLS} in all, which leaves room for ${room}. Narrow it with "includeTools" in its mcp.json.`,
    );
  }

  const available = [
    ...hostTools.map(({ name }) => name),
    ...state.boundTools,
    ...started.flatMap(({ tools }) => tools),
  ];
  const requirements = new Requirements(toolbox.config, toolbox.catalog);
  for (const { member, tools } of started) {
    const missing = requirements.missing(member, available);
    if (missing.length) result.warnings.push(`"${member.name}" lacks: ${missing.join(", ")}.`);
    if (toolbox.catalog.awaitsTrust(member)) result.warnings.push(untrustedWarning(member));
    result.load.push(member.name);
    if (state.loadedSkills.includes(member.name) || (by === "model" && !isFirstReport(step, member))) continue;
    const dependencies = catalog.loadOrder(member).flatMap((other) => (other === member ? [] : other.name));
    emit({
      type: "skill_loaded",
      ...versionOf(member),
      by: member === skill ? by : "dependency",
      ...(dependencies.length > 0 && { dependencies }),
      tools,
      isCallable: tools.length + member.includeTools.length > 0 || wantsShell(member),
      milliseconds: elapsed(),
    });
  }
  for (const message of result.warnings) emit({ type: "notice", message });
  return result;
}

const reportedByReply = new WeakMap<object, Set<string>>();

/** The parallel calls of one reply may load the same skill, most often as a dependency of both. */
function isFirstReport({ state, thread }: Step, { name }: Skill): boolean {
  const reply = state.messages.findLast(({ type }) => type === "ai") ?? state;
  const reported = reportedByReply.get(reply) ?? new Set();
  reportedByReply.set(reply, reported);
  return reported.size < reported.add(`${thread}/${name}`).size;
}

export function untrustedWarning({ name }: Skill): string {
  return `The code of "${name}" is not trusted, so its tools are off. To allow it: skillgate trust ${skillKey(name)}`;
}

const lockedByCatalog = new WeakMap<readonly Skill[], Set<string>>();

/** From all skills, so that a role which hides a skill does not unlock its tools. */
function lockedNames(skills: readonly Skill[]): Set<string> {
  const names = lockedByCatalog.get(skills) ?? new Set(skills.flatMap((skill) => skill.includeTools));
  lockedByCatalog.set(skills, names);
  return names;
}

/** What is bound beside the skills' own tools: ours, and those of the host that no skill locks. */
export function fixedTools(step: Step, skills: readonly Skill[]): Tool[] {
  const { toolbox, hostTools, workspace, catalog } = step;
  const locked = lockedNames(toolbox.catalog.rollouts.viewFor(step.thread, step.state.skillVersions).skills);
  return [
    ...(catalog.skills.some((skill) => !skill.userOnly) ? [loadSkillTool(step)] : []),
    ...(listingOf(step).isPartial ? [searchSkillsTool(step)] : []),
    ...hostTools.filter((tool) => !locked.has(tool.name)),
    ...(skills.length ? [unloadSkillTool(step)] : []),
    ...(skills.some((skill) => skill.files.length) || workspace.hasFiles() ? [readFileTool] : []),
    ...(skills.some(wantsShell) ? [writeFileTool, runCommandTool(toolbox.config)] : []),
  ];
}

function loadSkillTool(step: Step): Tool {
  return builtInTool(
    {
      name: "load_skill",
      description: "Load a skill: get its instructions and unlock its tools.",
      readOnly: true,
      // Servers have their own deadlines, and a person may be deciding on trust.
      timeoutSeconds: 86_400,
      async run({ name }) {
        const skill = step.catalog.get(name as string);
        if (skill.userOnly)
          throw new SkillgateError(`Only the user can load "${name}", with /${skillKey(skill.name)}.`);
        const { load, warnings } = await loadSkill(step, skill, "model");
        const added = load.filter((member) => !step.state.loadedSkills.includes(member));
        const outcome = added.length ? `Loaded: ${added.join(", ")}.` : `"${skill.name}" is already loaded.`;
        return { text: [outcome, ...warnings].join(" "), load };
      },
    },
    ["name"],
  );
}

function unloadSkillTool({ catalog }: Step): Tool {
  return builtInTool(
    {
      name: "unload_skill",
      description: "Unload a skill that is no longer needed, with its tools.",
      readOnly: true,
      async run({ name }, { skills, emit }) {
        const names = (some: readonly Skill[]): string => some.map((skill) => skill.name).join(", ");
        const skill = skills.find((loaded) => skillKey(loaded.name) === skillKey(name as string));
        if (!skill) throw new SkillgateError(`"${name}" is not loaded. Loaded: ${names(skills)}.`);
        const dependants = skills.filter((other) =>
          directDependencies(other, (wanted) => catalog.find(wanted)).includes(skill),
        );
        if (dependants.length) throw new SkillgateError(`First unload what depends on it: ${names(dependants)}.`);
        emit({ type: "skill_unloaded", ...versionOf(skill) });
        return { text: `Unloaded "${skill.name}" and its tools.`, unload: [skill.name] };
      },
    },
    ["name"],
  );
}
