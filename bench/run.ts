// Runs the built package beside deepagents and beside binding all tools. docs/benchmark.md has the method.
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Command, Option } from "commander";
import { type Bench, inTurn, type Row } from "./compare/bench.js";
import { chartOf } from "./compare/chart.js";
import { commands, growth } from "./compare/commands.js";
import { firstRequest, sizes } from "./compare/first-request.js";
import { generateSkillSet } from "./compare/generated-set.js";
import { LoopbackModel } from "./compare/loopback-model.js";
import { firstTurn, longThread } from "./compare/overhead.js";
import { promptCache } from "./compare/prompt-cache.js";
import { modelCalls, rightSkill } from "./compare/right-skill.js";
import { readSkillSet } from "./compare/skill-set.js";
import { comparisonOf } from "./compare/table.js";
import { halves, realTasks, type TaskOptions, taskContenders } from "./tasks/real-tasks.js";

/** Each gives rows of the comparison, or a table of its own. */
const parts: Record<string, (bench: Bench) => Promise<Row[] | string>> = {
  async tokens(bench) {
    const rows = await firstRequest(bench);
    if (chart) writeFileSync(chart, chartOf(sizes, rows));
    return rows;
  },
  routing: rightSkill,
  cache: promptCache,
  calls: modelCalls,
  thread: longThread,
  start: firstTurn,
  tasks: ({ folder }) => realTasks(folder, options),
  commands,
  growth,
};

const program = new Command("npm run bench --")
  .argument("[set]", "a folder with skills.jsonl and queries.jsonl (default: generated skills)")
  .addOption(
    new Option("--only <parts...>", "the parts to run")
      .choices(Object.keys(parts))
      .default(["tokens", "routing", "cache", "calls", "thread", "start", "tasks"]),
  )
  .option("--model <source>", "tasks: a .gguf path or an hf: name (default: the embedded model's)", (source) =>
    existsSync(source) ? resolve(source) : source,
  )
  .addOption(new Option("--half <half>", "tasks: the half to play").choices(Object.keys(halves)).default("held-out"))
  .addOption(
    new Option("--contenders <names...>", "tasks: who plays")
      .choices(Object.keys(taskContenders))
      .default(Object.keys(taskContenders)),
  )
  .option("--match <text>", "tasks: only the conversations whose id contains this")
  .option("--seed <number>", "tasks: the seed of the model's sampling", Number, 1)
  .option("--chart <file>", "write the chart of first-request tokens, as SVG")
  .parse();
const options = program.opts<TaskOptions & { only: string[]; chart?: string }>();
const [setFolder] = program.args;
const chart = options.chart && resolve(options.chart);
const set = setFolder ? readSkillSet(setFolder) : generateSkillSet();

// None of the developer's keys, settings or tracing may count.
const [startedIn, folder] = [process.cwd(), mkdtempSync(join(tmpdir(), "skillgate-bench-"))];
for (const name of Object.keys(process.env))
  if (/^(OPENAI|SKILLGATE|LANGSMITH|LANGCHAIN)_/.test(name)) delete process.env[name];
process.env.SKILLGATE_HOME = join(folder, "home");
process.chdir(folder);

const model = new LoopbackModel();
try {
  const bench = { set, model, folder, baseUrl: await model.start() };
  const results = await inTurn(options.only, async (name) => {
    console.error(`Measuring: ${name}`);
    // The real tasks run with the default search, and every other part searches by words alone.
    if (name === "tasks") delete process.env.SKILLGATE_EMBEDDINGS;
    else process.env.SKILLGATE_EMBEDDINGS = "off";
    return parts[name]?.(bench) ?? [];
  });
  const rows = results.filter((result) => typeof result !== "string").flat();
  if (options.only.some((name) => name !== "tasks"))
    console.log(
      `${set.skills.length} ${setFolder ? "given" : "generated"} skills, ${set.queries.length} queries, embeddings off.`,
    );
  console.log(`Node ${process.version}, ${process.platform}, ${cpus().length} × ${cpus()[0]?.model}.\n`);
  if (rows.length) console.log(comparisonOf(rows));
  for (const table of results.filter((result) => typeof result === "string")) console.log(table);
} finally {
  model.close();
  process.chdir(startedIn);
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}
