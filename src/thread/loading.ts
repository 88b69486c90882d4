import type { InstallCommand } from "../catalog/conventions/install-commands.js";
import { directDependencies } from "../catalog/dependencies.js";
import type { Skill } from "../catalog/skill.js";
import { versionOf } from "../catalog/version.js";
import { wantsShell } from "../catalog/wants-shell.js";
import type { LoadCause } from "../telemetry/events.js";
import { Requirements } from "../tools/requirements.js";
import { MAX_TOOLS } from "../tools/tool-names.js";
import { messageOf, SkillgateError } from "../util/errors.js";
import { commonTools, untrustedWarning } from "./binding.js";
import { homeFor, ownerOfThread } from "./homes.js";
import type { ThreadSkills } from "./thread-skills.js";

export interface Load {
  /** The names to add to the thread: the skill, after its dependencies. */
  load: string[];
  warnings: string[];
}

/** A skill whose code has been started, and the names of the tools that it gave. */
interface Started {
  member: Skill;
  tools: string[];
  warning?: string;
}

/** Starts what the skill and its dependencies need. If any of it fails, none is loaded. */
export async function loadSkill(thread: ThreadSkills, skill: Skill, by: LoadCause): Promise<Load> {
  const { services, state, catalog, emit, reportedLoads } = thread;
  const startedAt = performance.now();
  const elapsed = (): number => Math.round(performance.now() - startedAt);
  const started = await startWithDependencies(thread, skill).catch((cause) => {
    const error = messageOf(cause);
    emit({ type: "skill_failed", ...versionOf(skill), milliseconds: elapsed(), error });
    throw new SkillgateError(`The skill "${skill.name}" could not be loaded. ${error}`);
  });

  const warnings = started.flatMap(({ warning }) => warning ?? []);
  const common = commonTools(thread, []).map(({ name }) => name);
  const available = [...common, ...state.boundTools, ...started.flatMap(({ tools }) => tools)];
  const requirements = new Requirements(services.config, services.catalog, (member) =>
    homeFor(services, ownerOfThread(thread), member),
  );
  for (const { member, tools } of started) {
    const missing = requirements.missing(member, available);
    const ways = requirements.installCommands(member).map(installNote);
    if (missing.length) warnings.push([`"${member.name}" lacks: ${missing.join(", ")}.`, ...ways].join("\n"));
    if (services.catalog.awaitsTrust(member)) warnings.push(untrustedWarning(member));
    // Two loads of one step may bring the same skill, most often as a dependency of both.
    if (state.loadedSkills.includes(member.name) || reportedLoads.has(member.name)) continue;
    reportedLoads.add(member.name);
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
  for (const message of warnings) emit({ type: "notice", message });
  return { load: started.map(({ member }) => member.name), warnings };
}

function installNote({ by, command }: InstallCommand): string {
  return by === "agent"
    ? `To install it in the skill's home, use run_command: ${command}`
    : `As a system package, only the user can install it, in their own terminal: ${command}`;
}

/** Only an optional dependency may be down. */
async function startWithDependencies(thread: ThreadSkills, skill: Skill): Promise<Started[]> {
  const { catalog, toolSources, requester } = thread;
  const members = catalog.loadOrder(skill);
  const required = members.flatMap(({ dependencies }) =>
    dependencies.flatMap(({ name, optional }) => (optional ? [] : catalog.find(name))),
  );
  const start = async (member: Skill): Promise<Started> => {
    try {
      const request = { ...requester, isLoading: true };
      const lists = await Promise.all(toolSources.map((source) => source.toolsOf?.(member, request) ?? []));
      return { member, tools: lists.flat().map(({ name }) => name) };
    } catch (error) {
      if (member === skill) throw error;
      if (required.includes(member)) throw new Error(`It depends on "${member.name}": ${messageOf(error)}`);
      return { member, tools: [], warning: `The tools of "${member.name}" are unavailable. ${messageOf(error)}` };
    }
  };
  const started = await Promise.all(members.map(start));

  const count = started.reduce((sum, { tools }) => sum + tools.length, 0);
  const room = MAX_TOOLS - commonTools(thread, members).length;
  if (count > room) {
    throw new Error(
      `It brings ${count} tools, but providers take ${MAX_TOOLS} in all, which leaves room for ${room}. Narrow it with "includeTools" in its mcp.json.`,
    );
  }
  return started;
}

/** Gives the skill's name as the thread has it, unless the skill is not loaded or another one depends on it. */
export function checkUnload(thread: ThreadSkills, name: string): string {
  const namesOf = (some: Skill[]): string => some.map((skill) => skill.name).join(", ");
  const loaded = thread.skillsNamed();
  const skill = loaded.find((each) => each.name === thread.catalog.resolve(name)?.name);
  if (!skill) throw new SkillgateError(`"${name}" is not loaded. Loaded: ${namesOf(loaded)}.`);
  const dependants = loaded.filter((other) =>
    directDependencies(other, (wanted) => thread.catalog.find(wanted)).includes(skill),
  );
  if (dependants.length) throw new SkillgateError(`First unload what depends on it: ${namesOf(dependants)}.`);
  thread.emit({ type: "skill_unloaded", ...versionOf(skill) });
  return skill.name;
}
