// Usage: npm run soak [-- TURNS [SEED]]
// Runs the built package: 50 threads at once on the SQLite store, with faults at random, against stand-ins on loopback.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { ChatOpenAI } from "@langchain/openai";
import { createSkillAgent } from "../dist/index.js";
import { startEndpoint } from "../tests/support/endpoint.js";
import { readLog, startFaultyHttp } from "../tests/support/faulty-server.mjs";
import { isRunning } from "../tests/support/processes.js";
import { modelRetries, planTurn } from "./soak/plan.js";
import { Player } from "./soak/player.js";
import { writeSkills } from "./soak/skills.js";

const THREADS = 50;
const CONTEXT_TOKENS = 6000;
const LONGEST_MINUTES = 20;
/** From the end of the first quarter, when everything is loaded, to the end of the last. */
const MOST_HEAP_GROWTH_MB = 15;

const [turnsText = "2000", seed = "1"] = process.argv.slice(2);
const turns = Number(turnsText);
if (!Number.isInteger(turns) || turns < 4) {
  console.error("Usage: npm run soak [-- TURNS [SEED]], with at least 4 turns.");
  process.exit(2);
}

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc") as () => void;

async function memory(): Promise<{ heap: number; resident: number }> {
  for (let pass = 0; pass < 3; pass++) await sleep(100).then(collectGarbage);
  const { heapUsed, rss } = process.memoryUsage();
  return { heap: Math.round(heapUsed / 1e6), resident: Math.round(rss / 1e6) };
}

function tally(names: Iterable<string>, counts: Record<string, number> = {}): Record<string, number> {
  for (const name of names) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

const root = mkdtempSync(join(tmpdir(), "skillgate-soak-"));
const log = join(root, "calls.jsonl");
// Away from the developer's .env and skillgate.yaml.
process.chdir(root);
const player = new Player();
const { problems } = player;
process.on("unhandledRejection", (error) => problems.push(`An unhandled rejection: ${error}`));
const endpoint = await startEndpoint(player.reply.bind(player), { contextTokens: CONTEXT_TOKENS, keepRequests: false });
const http = await startFaultyHttp();
const modelNamed = (model: string): ChatOpenAI =>
  new ChatOpenAI({ model, apiKey: "none", configuration: { baseURL: endpoint.url } });
const agent = await createSkillAgent({
  home: join(root, "home"),
  skills: [writeSkills(root, log, http.url)],
  model: modelNamed("first"),
  fallbackModel: modelNamed("fallback"),
  contextTokens: CONTEXT_TOKENS,
  modelRetries,
  // Fifty threads share one event loop. On a busy machine, a shorter limit would take that wait for a stall.
  modelStallSeconds: 20,
});

const startedAt = Date.now();
const hasTime = (): boolean => Date.now() - startedAt < LONGEST_MINUTES * 60_000;
const threads = Array.from({ length: Math.min(THREADS, turns) }, (_, index) => `t${index}`);
const injected: Record<string, number> = {};
const samples = [];
for (let quarter = 0; quarter < 4; quarter++) {
  const [from, to] = [quarter, quarter + 1].map((part) => Math.floor((turns * part) / 4)) as [number, number];
  const converse = async (thread: string, place: number): Promise<void> => {
    for (let turn = from; turn < to && hasTime(); turn++) {
      if (turn % threads.length !== place) continue;
      const plan = planTurn(seed, `${thread}.${turn}`);
      tally(plan.kinds, injected);
      await player.play(agent, thread, plan);
    }
  };
  await Promise.all(threads.map(converse));
  samples.push(await memory());
  console.error(`${player.outcomes.size} turns, ${problems.length} problems, heap ${samples.at(-1)?.heap} MB`);
  // There is no need to wait for the rest of a soak that has failed.
  if (problems.length > 0) break;
}
const seconds = Math.round((Date.now() - startedAt) / 1000);

for (const thread of threads) {
  player.checkHistory(thread, (await agent.getState({ configurable: { thread_id: thread } })).values.messages ?? []);
}
await agent.close();
await Promise.all([endpoint.close(), http.close()]);
// A process that was just killed still has its id until it is reaped.
await sleep(1000);

const events: { pid?: number; tool?: string; text?: string }[] = [...readLog(log), ...http.events];
const writes = tally(
  events.flatMap(({ tool = "", text }) => (/^(pay|write|die)$/.test(tool) ? `${tool} ${text}` : [])),
);
const paid = events.flatMap(({ tool, text }) => (tool === "pay" ? [text as string] : []));
const pids = events.flatMap(({ pid }) => pid ?? []);
const heaps = samples.map(({ heap }) => heap);
const growth = (heaps.at(-1) as number) - (heaps[0] as number);
problems.push(
  ...endpoint.refusals.map((reason: string) => `A request was refused: ${reason}`),
  ...Object.entries(writes).flatMap(([call, times]) => (times > 1 ? `${call} ran ${times} times` : [])),
  ...paid.filter((id) => !player.approved.has(id)).map((id) => `${id}: paid without approval`),
  ...[...player.approved].filter((id) => !paid.includes(id)).map((id) => `${id}: approved, but not paid`),
  ...pids.filter(isRunning).map((pid) => `The server process ${pid} is still running`),
);
// Not the HTTP tools: each death of that server rightly fails the calls that other threads have under way.
for (const tool of ["look", "echo"]) {
  const { ok = 0, failed = 0 } = player.toolCalls[tool] ?? {};
  // These fail now and then, beside a server's death, but a soak in which they mostly do is idle.
  if (failed > ok + 10) problems.push(`${tool} failed ${failed} times and worked ${ok} times`);
}
if (growth > MOST_HEAP_GROWTH_MB) problems.push(`The heap grew by ${growth} MB`);
if (!hasTime()) problems.push(`Only ${player.outcomes.size} turns ran in ${LONGEST_MINUTES} minutes`);

console.log({
  seed,
  seconds,
  threads: threads.length,
  turns: tally(player.outcomes.values()),
  planned: injected,
  toolCalls: player.toolCalls,
  ...player.counts,
  refusedRequests: endpoint.refusals.length,
  serverProcesses: pids.length,
  heapMegabytes: heaps,
  residentMegabytes: samples.map(({ resident }) => resident),
});
for (const problem of problems.slice(0, 30)) console.log(problem);
console.log(problems.length ? `Failed, with ${problems.length} problems.` : "Passed.");
process.chdir(tmpdir());
rmSync(root, { recursive: true, force: true });
process.exitCode = problems.length ? 1 : 0;
// This fires only if something that should have been closed keeps the process alive.
setTimeout(() => {
  console.log(`Failed: still open are ${process.getActiveResourcesInfo().join(", ")}.`);
  process.exit(1);
}, 20_000).unref();
