// Usage: npx jiti bench/retrieval.ts SETS [--only recall|preload|speed] [--set NAME] [--translated QUERIES.jsonl]
// SETS has a folder for each set, with skills.jsonl and queries.jsonl. docs/search.md gives the method.
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { measurePreload } from "./retrieval/preload.js";
import { measureRecall } from "./retrieval/recall.js";
import { type Query, readLines, writeSkills } from "./retrieval/sets.js";
import { measureSpeed } from "./retrieval/speed.js";

/** The set that is timed, and whose queries the translated ones are. */
const MAIN_SET = "skills-real";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { only: { type: "string" }, set: { type: "string", multiple: true }, translated: { type: "string" } },
});
const [sets] = positionals;
if (!sets) throw new Error("Name the folder that holds the sets.");
const wants = (part: string): boolean => (values.only ?? part) === part;

const work = mkdtempSync(join(tmpdir(), "skillgate-retrieval-"));
process.env.SKILLGATE_HOME = join(work, "home");
try {
  for (const set of values.set ?? readdirSync(sets).filter((name) => existsSync(join(sets, name, "skills.jsonl")))) {
    const folder = writeSkills(join(work, set), readLines(join(sets, set, "skills.jsonl")));
    const queries = readLines<Query>(join(sets, set, "queries.jsonl"));
    const lists = { [set]: queries };
    if (set === MAIN_SET && values.translated) {
      lists.translated = readLines(values.translated);
      lists.originals = queries.filter(({ id }) => lists.translated.some((translated) => translated.id === id));
    }
    if (wants("recall")) console.table(await measureRecall(folder, lists));
    if (wants("preload")) console.table(await measurePreload(set, folder, queries));
    if (wants("speed") && set === MAIN_SET) console.table(await measureSpeed(folder, queries));
  }
} finally {
  rmSync(work, { recursive: true, force: true });
}
