import { type DependencyError, unmetDependencies } from "./dependencies.js";
import { skillKey } from "./names.js";
import type { Diagnostic, Skill } from "./skill.js";
import type { Reading } from "./skill-reader.js";
import { CatalogView } from "./view.js";

/** The whole catalog at one moment. A reload swaps it in one assignment. */
export interface Snapshot {
  /** Every SKILL.md that was found, including refused, disabled and shadowed ones. */
  entries: Reading[];
  view: CatalogView;
  /** Why a skill's dependencies cannot be met, by its path. */
  broken: Map<string, DependencyError>;
  diagnostics: Diagnostic[];
}

type IsEnabled = (skill: Skill) => boolean;

/** Takes in new readings. An edit that cannot be read, or that breaks a dependency, leaves the last good version. */
export function nextSnapshot(readings: Reading[], previous: Snapshot | undefined, isEnabled: IsEnabled): Snapshot {
  const lastGood = new Map(previous?.entries.map(({ path, skill }) => [path, skill?.fault ? undefined : skill]));
  const keep = (reading: Reading, problems: Reading["problems"]): Reading => ({
    ...reading,
    skill: lastGood.get(reading.path),
    problems: problems.map((problem) =>
      problem.severity === "error"
        ? { ...problem, message: `${problem.message} The last good version stays in use.` }
        : problem,
    ),
  });
  const readable = readings.map((reading) =>
    (!reading.skill || reading.skill.fault) && lastGood.get(reading.path) ? keep(reading, reading.problems) : reading,
  );
  const candidate = settle(readable, isEnabled);

  const blamed = new Map<Skill | undefined, string>();
  for (const [path, error] of candidate.broken) {
    if (!lastGood.get(path) || previous?.broken.has(path)) continue;
    for (const skill of error.involved) {
      if ((lastGood.get(skill.path) ?? skill) !== skill) blamed.set(skill, error.message);
    }
  }
  if (blamed.size === 0) return candidate;
  const compatible = readable.map((reading) => {
    const message = blamed.get(reading.skill);
    return message ? keep(reading, [{ severity: "error", message }]) : reading;
  });
  return settle(compatible, isEnabled);
}

function settle(entries: Reading[], isEnabled: IsEnabled): Snapshot {
  const diagnostics: Diagnostic[] = entries.flatMap(({ path, problems }) =>
    problems.map((found) => ({ path, ...found })),
  );
  const winners = new Map<string, Skill>();
  for (const { skill, path } of entries) {
    if (!skill) continue;
    const winner = winners.get(skillKey(skill.name));
    if (!winner) winners.set(skillKey(skill.name), skill);
    else {
      const message = `The name "${skill.name}" clashes: ${winner.path} is used, and ${path} is not.`;
      diagnostics.push({ path, severity: "warning", message });
    }
  }
  // Disabling comes after the clash, so that a project can hide a skill of the user's.
  const byKey = new Map([...winners].filter(([, skill]) => isEnabled(skill)).sort(([a], [b]) => (a < b ? -1 : 1)));
  const broken = unmetDependencies(byKey);
  for (const [path, { message }] of broken) diagnostics.push({ path, severity: "error", message });
  return { entries, view: new CatalogView([...byKey.values()]), broken, diagnostics };
}
