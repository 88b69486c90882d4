import { messageOf } from "../errors.js";
import { deriveBinding } from "./binding.js";
import { loadSkill } from "./load-skills.js";
import { marksOf, withMarks } from "./marks.js";
import { slashName } from "./slash-command.js";
import { changeSkills, type ThreadUpdate } from "./state.js";
import type { Step } from "./step.js";

/** The middleware node: settles which skills are loaded, and rebuilds the tool list from them. */
export async function skillsNode(step: Step): Promise<Required<ThreadUpdate>> {
  const { toolbox, state, emit } = step;
  const { catalog } = toolbox;
  const last = state.messages.at(-1);
  const notes: string[] = [];
  const loadedHere: string[] = [];

  const requested = last?.type === "human" ? slashName(last.text, catalog) : undefined;
  if (requested) {
    try {
      const skills = state.loadedSkills.flatMap((name) => catalog.find(name) ?? []);
      loadedHere.push(...((await loadSkill(toolbox, catalog.get(requested), { skills, emit })).load ?? []));
    } catch (error) {
      notes.push(messageOf(error));
    }
  }

  const wanted = changeSkills(state.loadedSkills, loadedHere);
  const { skills, tools } = await deriveBinding({ ...step, state: { ...state, loadedSkills: wanted } });
  for (const name of wanted.filter((name) => !catalog.find(name))) {
    notes.push(`The skill "${name}" no longer exists, so the conversation goes on without it.`);
  }
  for (const message of notes) emit({ type: "notice", message });

  const earlier = last ? marksOf(last) : {};
  const marks = { loaded: [...(earlier.loaded ?? []), ...loadedHere], notes: [...(earlier.notes ?? []), ...notes] };
  return {
    messages: last && loadedHere.length + notes.length > 0 ? [withMarks(last, marks)] : [],
    loadedSkills: { unload: state.loadedSkills, load: skills.map((skill) => skill.name) },
    boundTools: [...tools.keys()],
  };
}
