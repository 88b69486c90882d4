import { isDeepStrictEqual } from "node:util";
import type { BaseMessage } from "@langchain/core/messages";
import type { Skill } from "../../catalog/skill.js";
import { versionOf } from "../../catalog/version.js";
import { marksOf, withMarks } from "../../context/message-metadata.js";
import type { Step } from "../../context/step.js";
import type { LoadCause } from "../../telemetry/events.js";
import { loadSkill } from "../../thread/load-skills.js";
import { slashName } from "../../thread/slash-command.js";
import { changeSkills, type ThreadUpdate } from "../../thread/state.js";
import { bindWithinLimit } from "../../thread/tool-limit.js";
import { boundState, MAX_TOOLS } from "../../tools/tool-names.js";
import { messageOf } from "../../util/errors.js";
import { reportAbandonedCalls } from "./abandoned-calls.js";
import { abandonWaiting } from "./approvals.js";

/** The middleware node: settles which skills are loaded, and rebuilds the tool list from them. */
export async function skillsNode(step: Step): Promise<ThreadUpdate> {
  const { toolbox, state, emit } = step;
  await toolbox.refresh();
  const { catalog } = step;
  await reportAbandonedCalls(step);
  const { loaded, notes } = await loadWithoutModel(step);
  const wanted = changeSkills(state.loadedSkills, { unload: droppedSkills(state.messages), load: loaded });
  for (const name of wanted.filter((name) => !catalog.find(name))) {
    const message = `The skill "${name}" no longer exists or is not available, so the conversation goes on without it.`;
    notes.push(message);
    emit({ type: "notice", message });
  }

  const { skills, tools, evicted } = await bindWithinLimit(step, wanted, loaded);
  for (const skill of evicted) {
    const message = `The skill "${skill.name}" was unloaded, as the least recently used, to stay within ${MAX_TOOLS} tools. Load it again if you need it.`;
    notes.push(message);
    emit({ type: "skill_unloaded", ...versionOf(skill) });
  }

  const update: ThreadUpdate = Object.keys(state.waiting).length ? abandonWaiting(state) : {};
  const last = state.messages.at(-1);
  if (last && loaded.length + notes.length > 0) {
    const earlier = marksOf(last);
    const marks = { loaded: [...(earlier.loaded ?? []), ...loaded], notes: [...(earlier.notes ?? []), ...notes] };
    update.messages = [withMarks(last, marks), ...(update.messages ?? [])];
  }
  const load = skills.map(({ name }) => name);
  if (!isDeepStrictEqual(load, state.loadedSkills)) update.loadedSkills = { unload: state.loadedSkills, load };
  const skillVersions = { ...state.skillVersions };
  for (const { name, hash } of skills.flatMap((skill) => toolbox.catalog.releaseOf(skill) ?? []))
    skillVersions[name] = hash;
  if (!isDeepStrictEqual(skillVersions, state.skillVersions)) update.skillVersions = skillVersions;
  return { ...update, ...boundState(tools) };
}

/** At the start of a turn: `always` skills, dependencies that an edit has added, and `/name` or a preload. */
async function loadWithoutModel(step: Step): Promise<{ loaded: string[]; notes: string[] }> {
  const { catalog, state, emit } = step;
  const marks: { loaded: string[]; notes: string[] } = { loaded: [], notes: [] };
  // A message sent along with an approval is stored before that call's result.
  const last = state.messages.findLast((message) => message.type === "human" || message.type === "ai");
  if (last?.type !== "human") return marks;
  emit({ type: "turn_started", request: last.text });

  const isLoaded = (skill?: Skill): boolean => !skill || state.loadedSkills.includes(skill.name);
  const lacksDependency = (skill: Skill): boolean =>
    skill.dependencies.some(({ name }) => !isLoaded(catalog.find(name)));
  const due = catalog.skills.filter((skill) => (isLoaded(skill) ? lacksDependency(skill) : skill.always));
  const loads = due.map(({ name }): [string, LoadCause] => [name, "always"]);
  const typed = slashName(last.text, catalog);
  const requested = typed ?? (await preloadable(step, last.text));
  if (requested) loads.push([requested, typed ? "user" : "preload"]);
  for (const [name, by] of loads) {
    try {
      const loadedSkills = [...state.loadedSkills, ...marks.loaded];
      const { load, warnings } = await loadSkill({ ...step, state: { ...state, loadedSkills } }, catalog.get(name), by);
      marks.loaded.push(...load.filter((skill) => !loadedSkills.includes(skill)));
      marks.notes.push(...warnings);
    } catch (error) {
      marks.notes.push(messageOf(error));
      emit({ type: "notice", message: messageOf(error) });
    }
  }
  return marks;
}

async function preloadable({ toolbox, state, catalog }: Step, request: string): Promise<string | undefined> {
  if (!toolbox.config.settings.preload) return undefined;
  const skill = await (await toolbox.search()).sureMatch(request);
  return skill && catalog.find(skill.name) && !state.loadedSkills.includes(skill.name) ? skill.name : undefined;
}

function droppedSkills(messages: BaseMessage[]): string[] {
  const reply = messages.findLast(({ type }) => type === "ai");
  return (reply && marksOf(reply).dropped) ?? [];
}
