// Counts right, withheld and wrong sums in generated tables. The arguments are the first seed and the number of tables.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { analyse } from "../skills/excel-analysis/lib/analyse.ts";
import { generateTable, judge } from "../tests/support/generated-tables.js";

const [first = 1, count = 2000] = process.argv.slice(2).map(Number);
const folder = mkdtempSync(join(tmpdir(), "spreadsheets-"));
const path = join(folder, "table");
const counts = { sound: { right: 0, withheld: 0, wrong: 0 }, flawed: { right: 0, withheld: 0, wrong: 0 } };
for (let seed = first; seed < first + count; seed++) {
  const table = generateTable(seed);
  writeFileSync(path, table.content);
  const verdicts = judge(table, await analyse(path, { path }));
  for (const verdict of verdicts) counts[table.isFlawed ? "flawed" : "sound"][verdict]++;
  if (verdicts.includes("wrong")) console.log(`Seed ${seed} has a wrong sum.`);
}
rmSync(folder, { recursive: true });
console.table(counts);
