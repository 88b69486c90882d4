import { PLUGIN_FOLDER } from "../util/plugin-root.js";

const sampleFolder =
  /^(_*(tests|fixtures?|mocks)_*|test[-_]?(data|cases|fixtures)|samples?|examples?|templates|assets)$/i;
// A nested skill may well be called "test" or "evals", so these count only as folders above one.
const testFolder = /^(test|evals?)$/i;

/** Whether a SKILL.md is only material of the skill around it. `path` leads from that skill's folder to its own. */
export function isSampleFolder(path: string): boolean {
  const names = path.split("/").filter(Boolean);
  return (
    names.some((name) => name === PLUGIN_FOLDER || sampleFolder.test(name)) ||
    names.slice(0, -1).some((name) => testFolder.test(name))
  );
}
