import { spawnSync } from "node:child_process";

/** For `test.skipIf`: something that is missing skips its tests for users, and fails them in CI. */
export function lacks(what, isPresent = !spawnSync(what, ["--version"]).error) {
  if (!isPresent && process.env.CI === "true") throw new Error(`${what} is missing, and CI must run its tests.`);
  return !isPresent;
}
