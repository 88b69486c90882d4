import { basename, dirname } from "node:path";
import type { Catalog } from "../../catalog/catalog.js";
import { skillKey } from "../../catalog/names.js";
import type { Skill } from "../../catalog/skill.js";
import { SkillgateError, UsageError } from "../../util/errors.js";
import { type Evals, readEvals } from "./cases/read-evals.js";

export interface Selection {
  /** Default: every skill that has cases. */
  skill?: string;
  /** Only the cases with these ids. */
  cases?: string[];
  /** Takes the named skill's cases from another version of it. */
  casesFolder?: string;
}

export interface Suite extends Pick<Evals, "cases" | "problems"> {
  skill: Skill;
  /** The skill folder that holds the cases. */
  folder: string;
  /** Of all its cases, chosen or not. */
  ids: string[];
}

/** The cases to run. To find none is an error, so that an empty run never passes. */
export function selectSuites(catalog: Catalog, { skill: name, cases: wanted, casesFolder }: Selection): Suite[] {
  const isNamed = (path: string): boolean => !name || skillKey(basename(dirname(path))) === skillKey(name);
  // A skill that an edit has broken must not drop out of the run unnoticed.
  for (const { path, skill } of name && catalog.find(name) ? [] : catalog.entries) {
    if (skill || !isNamed(path) || !(name || readEvals(dirname(path)).cases.length)) continue;
    const errors = catalog.diagnostics.filter((found) => found.path === path && found.severity === "error");
    throw new SkillgateError(`${path} cannot be loaded: ${errors.map(({ message }) => message).join(" ")}`);
  }
  const isWanted = ({ id, file }: { id: string; file?: string }): boolean =>
    !wanted || wanted.includes(id) || id === file;
  const suites = (name ? [catalog.get(name)] : catalog.skills).map((skill) => {
    const folder = casesFolder ?? skill.folder;
    const { cases, problems } = readEvals(folder);
    const ids = [...cases, ...problems].map(({ id }) => id);
    return { skill, folder, ids, cases: cases.filter(isWanted), problems: problems.filter(isWanted) };
  });
  const ids = suites.flatMap((suite) => suite.ids);
  if (ids.length === 0)
    throw new SkillgateError(`${name ? `${name} has no` : "No skill has"} cases in evals/evals.json or test_cases/.`);
  const unknown = wanted?.find((id) => !ids.includes(id));
  if (unknown !== undefined)
    throw new UsageError(`There is no case "${unknown}". Cases: ${[...new Set(ids)].join(", ")}.`);
  return suites.filter(({ cases, problems }) => cases.length + problems.length > 0);
}
