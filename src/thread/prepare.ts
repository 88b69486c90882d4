import { isDeepStrictEqual } from "node:util";
import type { Skill } from "../catalog/skill.js";
import { versionOf } from "../catalog/version.js";
import type { LoadCause } from "../telemetry/events.js";
import type { Binding } from "../tools/tool.js";
import { boundState, MAX_TOOLS } from "../tools/tool-names.js";
import { messageOf, SkillgateError } from "../util/errors.js";
import { bindWithinLimit } from "./binding.js";
import { calledSkills, slashName } from "./slash-command.js";
import { changeSkills, type SkillsUpdate } from "./state.js";
import type { ThreadSkills } from "./thread-skills.js";

export interface Prepared {
  update: SkillsUpdate;
  binding: Binding;
  /** The skills that were loaded just now, without the model's asking. */
  loaded: string[];
  /** What the model must be told, such as that a skill has gone. */
  notes: string[];
}

/** Runs before every model call: settles which skills are loaded, and rebuilds the tool list from them. */
export async function prepareStep(thread: ThreadSkills, request: string | undefined): Promise<Prepared> {
  const { services, state, emit } = thread;
  await services.refresh();
  const { loaded, notes } = request === undefined ? { loaded: [], notes: [] } : await loadForRequest(thread, request);
  const wanted = changeSkills(state.loadedSkills, loaded);
  for (const name of wanted.filter((name) => !thread.catalog.find(name))) {
    const message = `The skill "${name}" no longer exists or is not available, so the conversation goes on without it.`;
    notes.push(message);
    emit({ type: "notice", message });
  }

  const { binding, evicted } = await bindWithinLimit(thread, wanted, loaded);
  for (const skill of evicted) {
    notes.push(
      `The skill "${skill.name}" was unloaded, as the least recently used, to stay within ${MAX_TOOLS} tools. Load it again if you need it.`,
    );
    emit({ type: "skill_unloaded", ...versionOf(skill) });
  }

  const update: SkillsUpdate = boundState(binding.tools);
  const load = binding.skills.map(({ name }) => name);
  if (!isDeepStrictEqual(load, state.loadedSkills)) update.loadedSkills = { unload: state.loadedSkills, load };
  const skillVersions = { ...state.skillVersions };
  for (const { name, hash } of binding.skills.flatMap((skill) => services.catalog.releaseOf(skill) ?? []))
    skillVersions[name] = hash;
  if (!isDeepStrictEqual(skillVersions, state.skillVersions)) update.skillVersions = skillVersions;
  return { update, binding, loaded, notes };
}

/** The loads that open a turn: `always` skills, dependencies that an edit has added, and `/name` or a preload. */
async function loadForRequest(thread: ThreadSkills, request: string): Promise<Pick<Prepared, "loaded" | "notes">> {
  const { catalog, state, emit } = thread;
  const isLoaded = (skill?: Skill): boolean => !skill || state.loadedSkills.includes(skill.name);
  const lacksDependency = (skill: Skill): boolean =>
    skill.dependencies.some(({ name }) => !isLoaded(catalog.find(name)));
  const due = catalog.skills.filter((skill) => (isLoaded(skill) ? lacksDependency(skill) : skill.always));
  const loads = due.map(({ name }): [string, LoadCause] => [name, "always"]);
  const { subagent } = thread.options;
  for (const name of subagent?.skills ?? []) loads.push([name, "model"]);
  // A model wrote a sub-agent's task, so a `/name` in it is not the user's.
  const typed = subagent ? undefined : slashName(request, catalog);
  const called = subagent ? [] : calledSkills(request, catalog).map(({ name }) => name);
  // A `/name` that loads nothing is tried all the same, so that the user learns why.
  if (typed && !called.includes(catalog.resolve(typed)?.name ?? "")) called.unshift(typed);
  for (const name of called) loads.push([name, "user"]);
  const preloaded = called.length ? undefined : await skillToPreload(thread, request);
  if (preloaded) loads.push([preloaded, "preload"]);

  const loaded = new Set<string>();
  const notes: string[] = [];
  for (const [name, by] of loads) {
    try {
      const skill = catalog.get(name);
      if (by === "user" && skill.modelOnly) throw new SkillgateError(`Only the model can load "${skill.name}".`);
      const { load, warnings } = await thread.load(skill, by);
      for (const member of load) if (!state.loadedSkills.includes(member)) loaded.add(member);
      notes.push(...warnings);
    } catch (error) {
      notes.push(messageOf(error));
      emit({ type: "notice", message: messageOf(error) });
    }
  }
  notes.push(...(await thread.missingNotes([...loaded])));
  return { loaded: [...loaded], notes };
}

async function skillToPreload(thread: ThreadSkills, request: string): Promise<string | undefined> {
  if (!thread.settings.preload) return undefined;
  const name = (await (await thread.services.search()).sureMatch(request))?.name;
  return name && thread.catalog.find(name) && !thread.state.loadedSkills.includes(name) ? name : undefined;
}
