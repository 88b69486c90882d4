import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type EvalOptions, runEvals } from "../authoring/evals/run-evals.js";
import { selectSuites } from "../authoring/evals/select.js";
import { Catalog } from "../catalog/catalog.js";
import { loadConfig } from "../config/config.js";
import { SkillgateError } from "../util/errors.js";

/** `test` of vitest, or of node:test. */
type DefineTest = (name: string, options: { timeout: number }, run: () => Promise<void>) => unknown;

export interface TestEvalsOptions extends Pick<EvalOptions, "replay" | "model" | "judge" | "repeat" | "yes" | "live"> {
  /** The catalog. Default: the folder that holds the skill. */
  skills?: string[];
}

const TIMEOUT_MILLISECONDS = 600_000;

/** Defines a test for each of a skill's cases. They replay its recording, unless given a model or `replay: false`. */
export function testEvals(test: DefineTest, skillFolder: string | URL, given: TestEvalsOptions = {}): void {
  const folder = resolve(skillFolder instanceof URL ? fileURLToPath(skillFolder) : skillFolder);
  const { skills = [dirname(folder)], replay = !given.model, ...options } = given;
  const config = loadConfig({ skills });
  const catalog = new Catalog(config);
  const skill = catalog.skills.find((found) => found.folder === folder)?.name;
  if (!skill) throw new SkillgateError(`No skill can be loaded from ${folder}. Run skillgate validate on it.`);
  for (const id of new Set(selectSuites(catalog, { skill }).flatMap(({ ids }) => ids))) {
    test(`${skill}: ${id}`, { timeout: TIMEOUT_MILLISECONDS }, async () => {
      const { cases } = await runEvals(config, { ...options, replay, skill, cases: [id] });
      const reasons = cases.flatMap((result) => result.reasons);
      if (reasons.length) throw new SkillgateError(reasons.join("\n"));
    });
  }
}
