import type { Catalog } from "../catalog/catalog.js";

const guidance =
  "You have skills. When one fits the request, first call load_skill with its name: that gives you its instructions " +
  "and unlocks its tools. It stays loaded. If none fits, answer directly. Reply in the user's language.";

export function skillsPrompt(catalog: Catalog): string {
  const skills = catalog.skills.filter((skill) => !skill.userOnly);
  if (skills.length === 0) return "";
  // One line each, so that a description cannot pose as another entry.
  const entries = skills.map(({ name, description, whenToUse = "" }) =>
    `- ${name}: ${description} ${whenToUse}`.replace(/\s+/g, " ").trim(),
  );
  return `${guidance}\n\nSkills:\n${entries.join("\n")}`;
}
