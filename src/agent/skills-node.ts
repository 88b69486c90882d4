import type { Skill } from "../catalog/skill.js";
import { messageOf } from "../errors.js";
import { deriveBinding } from "./binding.js";
import { loadSkill } from "./load-skills.js";
import { type Marks, marksOf, withMarks } from "./marks.js";
import { slashName } from "./slash-command.js";
import { changeSkills, type ThreadUpdate } from "./state.js";
import type { Step } from "./step.js";

/** The middleware node: settles which skills are loaded, and rebuilds the tool list from them. */
export async function skillsNode(step: Step): Promise<Required<ThreadUpdate>> {
  const { toolbox, state, emit } = step;
  toolbox.catalog.refresh();
  const { loaded, notes } = await loadWithoutModel(step);
  const wanted = changeSkills(state.loadedSkills, loaded);
  const { skills, tools } = await deriveBinding({ ...step, state: { ...state, loadedSkills: wanted } });
  for (const name of wanted.filter((name) => !toolbox.catalog.find(name))) {
    const message = `The skill "${name}" no longer exists, so the conversation goes on without it.`;
    notes.push(message);
    emit({ type: "notice", message });
  }
  for (const message of toolbox.takeReports()) emit({ type: "notice", message });

  const last = state.messages.at(-1);
  const earlier = last ? marksOf(last) : {};
  const marks = { loaded: [...(earlier.loaded ?? []), ...loaded], notes: [...(earlier.notes ?? []), ...notes] };
  return {
    messages: last && loaded.length + notes.length > 0 ? [withMarks(last, marks)] : [],
    loadedSkills: { unload: state.loadedSkills, load: skills.map((skill) => skill.name) },
    boundTools: [...tools.keys()],
  };
}

/** At the start of a turn: `always` skills, dependencies that an edit has added, and `/name`. */
async function loadWithoutModel(step: Step): Promise<Required<Marks>> {
  const { toolbox, state, emit } = step;
  const { catalog } = toolbox;
  const marks: Required<Marks> = { loaded: [], notes: [] };
  const last = state.messages.at(-1);
  if (last?.type !== "human") return marks;

  const isLoaded = (skill?: Skill): boolean => !skill || state.loadedSkills.includes(skill.name);
  const lacksDependency = (skill: Skill): boolean =>
    skill.dependencies.some(({ name }) => !isLoaded(catalog.find(name)));
  const due = catalog.skills.filter((skill) => (isLoaded(skill) ? lacksDependency(skill) : skill.always));
  const requested = slashName(last.text, catalog);
  for (const name of [...due.map((skill) => skill.name), ...(requested ? [requested] : [])]) {
    try {
      const loadedSkills = [...state.loadedSkills, ...marks.loaded];
      const { load, warnings } = await loadSkill({ ...step, state: { ...state, loadedSkills } }, catalog.get(name));
      marks.loaded.push(...load);
      marks.notes.push(...warnings);
    } catch (error) {
      marks.notes.push(messageOf(error));
      emit({ type: "notice", message: messageOf(error) });
    }
  }
  return marks;
}
