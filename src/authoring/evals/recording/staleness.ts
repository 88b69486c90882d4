import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Skill } from "../../../catalog/skill.js";
import type { CatalogView } from "../../../catalog/view.js";
import { fingerprintOf } from "../../../util/fingerprint.js";
import { inputFiles } from "../cases/input-files.js";
import { readEvals } from "../cases/read-evals.js";
import type { EvalCase } from "../cases/schema.js";
import type { RecordedRun } from "./format.js";

/** A hash of each thing that a run of the case rests on. `involved` names the skills that the run started. */
export function restsOn(
  subject: Skill,
  test: EvalCase,
  involved: string[],
  catalog: CatalogView,
): Record<string, string> {
  const skills = [subject, ...involved.flatMap((name) => catalog.find(name) ?? [])];
  return Object.fromEntries([
    ["the case", hash(JSON.stringify({ ...test, notes: undefined }))],
    ["the case's files", hash(...[...inputFiles(subject.folder, test)].flat())],
    ...skills.flatMap(partsOf),
  ]);
}

/** What is no longer as it was when the run was recorded, in words. */
export function changesSince(run: RecordedRun, subject: Skill, test: EvalCase, catalog: CatalogView): string[] {
  const involved = Object.keys(run.tools);
  const changed = Object.entries(restsOn(subject, test, involved, catalog)).filter(
    ([part, now]) => run.restsOn[part] !== now,
  );
  const gone = involved.filter((name) => !catalog.find(name));
  return [...changed.map(([part]) => `${part} changed`), ...gone.map((name) => `the skill ${name} is gone`)];
}

// Or each of a thousand runs would read the whole skill, and all its cases.
const knownParts = new WeakMap<Skill, [string, string][]>();

function partsOf(skill: Skill): [string, string][] {
  const parts = knownParts.get(skill) ?? readParts(skill);
  knownParts.set(skill, parts);
  return parts;
}

function readParts(skill: Skill): [string, string][] {
  const { name, folder, description, whenToUse = "", body, allowedTools, dependencies, userOnly, always } = skill;
  const contents = (files: string[]): string =>
    hash(...files.toSorted().flatMap((file) => [file, readFileSync(join(folder, file))]));
  const needs = [...skill.includeTools, ...Object.values(skill.requires).flat()];
  const code = skill.code.files.filter((file) => !/^(evals|test_cases)\//.test(file));
  return [
    [`the description of ${name}`, hash(description, whenToUse)],
    [`the instructions of ${name}`, hash(body)],
    [`the front matter of ${name}`, hash(JSON.stringify([allowedTools, dependencies, userOnly, always, ...needs]))],
    [`the tool code of ${name}`, contents(code)],
    [`the scripts or other files of ${name}`, contents(skill.files.filter((file) => !code.includes(file)))],
    [`the stand-in tools of ${name}`, hash(JSON.stringify(readEvals(folder).standIns))],
  ];
}

// A checkout on Windows has other line ends.
function hash(...parts: (string | Buffer)[]): string {
  const texts = parts.map((part) => Buffer.from(part).toString("latin1").replaceAll("\r\n", "\n"));
  return fingerprintOf(...texts).slice(0, 12);
}
