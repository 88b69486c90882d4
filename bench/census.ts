// Counts the conventions of other agents that public skills use, and tries each use. The arguments are the folders of
// checked-out repositories. With --failures, each use that fails is listed. docs/other-agents.md gives the method.
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { Library } from "../dist/authoring/install/library.js";
import { add } from "../dist/authoring/install/manage.js";
import { Catalog } from "../dist/catalog/catalog.js";
import type { Skill } from "../dist/catalog/skill.js";
import { loadConfig } from "../dist/config/config.js";
import { createRuntime } from "../dist/runtime.js";
import { type Use, usesOf } from "./census/uses.ts";

const TARGET_PERCENT = 95;
const { values, positionals } = parseArgs({ options: { failures: { type: "boolean" } }, allowPositionals: true });

interface Row {
  repository: string;
  uses: Use[];
  /** Its plugin has hooks or hosted apps, which the skill may or may not need. */
  hasHostParts: boolean;
}

function pluginOf(folder: string, repository: string): string {
  const isPlugin = ["claude", "codex"].some((agent) => existsSync(join(folder, `.${agent}-plugin`, "plugin.json")));
  return isPlugin || folder === repository ? folder : pluginOf(dirname(folder), repository);
}

/** Installs the skills as `skillgate add` does, trusting none. */
async function install(source: string, skills: Skill[], home: string): Promise<void> {
  const answers = { force: false, show() {}, agrees: async () => true, grantsTrust: async () => false };
  // A nested skill comes with the one around it.
  const isNested = ({ folder }: Skill): boolean => skills.some((other) => folder.startsWith(`${other.folder}/`));
  const names = skills.flatMap((skill) => (isNested(skill) ? [] : skill.name));
  await Library.change(
    loadConfig({ home }),
    () => {},
    (library) => add({ library, ...answers, choose: async () => undefined }, source, names),
  ).catch((error) => console.error(`${source}: ${error.message}`));
}

async function survey(repository: string, source: string, originals: Skill[]): Promise<Row[]> {
  const home = mkdtempSync(join(tmpdir(), "census-"));
  await install(source, originals, home);
  const runtime = createRuntime(loadConfig({ home }));
  const hasHostParts = ["hooks/hooks.json", "hooks.json", ".app.json"].some((file) => existsSync(join(source, file)));
  const rows: Row[] = [];
  for (const original of originals) {
    const uses = await usesOf(original, { source, originals, runtime });
    for (const { convention, failure } of values.failures ? uses : [])
      if (failure) console.error(`${original.path}: ${convention}: ${failure}`);
    rows.push({ repository: basename(repository), uses, hasHostParts });
  }
  await runtime.close();
  rmSync(home, { recursive: true, force: true });
  return rows;
}

function groupBy<Item>(items: Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return groups;
}

const rows: Row[] = [];
for (const repository of positionals.map((folder) => resolve(folder))) {
  const { entries } = new Catalog(loadConfig({ skills: [repository] }));
  for (const { path, problems } of entries.filter(({ skill }) => !skill)) {
    const uses = [{ convention: "A SKILL.md that installs", failure: problems[0]?.message }];
    if (values.failures) console.error(`${path}: ${problems[0]?.message}`);
    rows.push({ repository: basename(repository), uses, hasHostParts: false });
  }
  const skills = entries.flatMap(({ skill }) => skill ?? []);
  for (const [source, members] of groupBy(skills, ({ folder }) => pluginOf(folder, repository)))
    rows.push(...(await survey(repository, source, members)));
}

const isClear = ({ uses }: Row): boolean => uses.every(({ failure }) => !failure);
const share = (count: number): string => `${count} of ${rows.length} (${((100 * count) / rows.length).toFixed(1)}%)`;
console.log("| Convention | Skills that use it | It works in |\n|---|---|---|");
const byConvention = groupBy(
  rows.flatMap(({ uses }) => uses),
  ({ convention }) => convention,
);
for (const [convention, uses] of [...byConvention].sort(([, a], [, b]) => b.length - a.length))
  console.log(`| ${convention} | ${uses.length} | ${uses.filter(({ failure }) => !failure).length} |`);
console.log("\n| Repository | Skills | Use nothing that we lack |\n|---|---|---|");
for (const [name, own] of groupBy(rows, ({ repository }) => repository))
  console.log(`| ${name} | ${own.length} | ${own.filter(isClear).length} |`);
const clear = rows.filter(isClear);
console.log(`\n${share(clear.length)} use nothing that we lack. The target is ${TARGET_PERCENT}%.`);
console.log(
  `${share(clear.filter((row) => !row.hasHostParts).length)} are also in no plugin with hooks or hosted apps.`,
);
if (!(100 * clear.length >= TARGET_PERCENT * rows.length)) process.exitCode = 1;
