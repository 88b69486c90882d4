import { Catalog } from "../../catalog/catalog.js";
import { versionOf } from "../../catalog/version.js";
import type { Config } from "../../config/config.js";
import { UsageError } from "../../util/errors.js";
import type { EvalReport } from "./result.js";
import { type EvalOptions, runEvals } from "./run-evals.js";

/** Runs the next version's cases on both versions, and reports the next one with the current one as its baseline. */
export async function compareRollout(config: Config, options: EvalOptions): Promise<EvalReport> {
  if (!options.skill) throw new UsageError("--rollout needs the name of a skill.");
  const catalog = new Catalog(config);
  const current = catalog.get(options.skill);
  const next = catalog.rollouts.nextOf(current);
  if (!next) throw new UsageError(`"${current.name}" is not being rolled out. Start with: skillgate rollout NAME 10`);
  const { cases } = await runEvals(config, { ...options, casesFolder: next.folder });
  const baseline = { name: `the current version, ${versionOf(current).version}`, cases };
  const release = catalog.releaseOf(next);
  return runEvals({ ...config, nextForAll: release ? [release.name] : [] }, { ...options, baseline });
}
