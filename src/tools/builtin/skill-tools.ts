import { z } from "zod";
import { entryOf } from "../../catalog/listing.js";
import { skillKey } from "../../catalog/names.js";
import { SkillgateError } from "../../util/errors.js";
import { type BuiltInTool, builtInTool } from "./built-in-tool.js";

const SEARCH_RESULTS = 8;
const RESULT_CHARACTERS = 400;

export const loadSkillTool: BuiltInTool = builtInTool({
  name: "load_skill",
  description: "Load a skill: get its instructions and unlock its tools.",
  parameters: z.object({ name: z.string() }),
  readOnly: true,
  managesSkills: true,
  isBound: ({ catalog }) => catalog.skills.some((skill) => !skill.userOnly),
  // Servers have their own deadlines, and a person may be deciding on trust.
  timeoutSeconds: () => 86_400,
  async run({ name }, { catalog, skills, threadSkills }) {
    const skill = catalog.get(name);
    if (skill.userOnly) throw new SkillgateError(`Only the user can load "${name}", with /${skillKey(skill.name)}.`);
    const { load, warnings } = await threadSkills.load(skill, "model");
    const added = load.filter((member) => !skills.some((loaded) => loaded.name === member));
    const outcome = added.length ? `Loaded: ${added.join(", ")}.` : `"${skill.name}" is already loaded.`;
    return { text: [outcome, ...warnings, ...(await threadSkills.missingNotes(added))].join(" "), load };
  },
});

export const unloadSkillTool: BuiltInTool = builtInTool({
  name: "unload_skill",
  description: "Unload a skill that is no longer needed, with its tools.",
  parameters: z.object({ name: z.string() }),
  readOnly: true,
  managesSkills: true,
  isBound: ({ loadedSkills }) => loadedSkills.length > 0,
  async run({ name }, { threadSkills }) {
    const unloaded = threadSkills.unload(name);
    return { text: `Unloaded "${unloaded}" and its tools.`, unload: [unloaded] };
  },
});

export const searchSkillsTool: BuiltInTool = builtInTool({
  name: "search_skills",
  description: "Search all skills by keywords.",
  parameters: z.object({ query: z.string() }),
  readOnly: true,
  managesSkills: true,
  isBound: ({ needsSearch }) => needsSearch,
  async run({ query }, { threadSkills }) {
    const found = await threadSkills.search(query, SEARCH_RESULTS, "model");
    const entries = found.map((skill) => entryOf(skill, RESULT_CHARACTERS));
    return { text: entries.join("\n") || "No skill matches. Try other words, or English." };
  },
});
