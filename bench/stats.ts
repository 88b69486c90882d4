// Times `skillgate stats` over a million events, in log files and, with --database, in PostgreSQL.
import { spawnSync } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Database } from "../src/server/storage/database.js";
import { storeEvents } from "../src/server/storage/event-store.js";
import { migrate } from "../src/server/storage/migrations.js";
import type { AgentEvent, EventBody } from "../src/telemetry/events.js";
import { appendToLog, logFiles } from "../src/telemetry/log.js";
import { binary } from "../tests/support/cli.js";
import { startPostgres } from "../tests/support/postgres.js";

const { values } = parseArgs({
  options: { events: { type: "string", default: "1000000" }, database: { type: "boolean" } },
});
const result = JSON.stringify({ city: "北京", days: Array(12).fill({ sky: "多云", high: 31, wind: "north-east" }) });

/** A new thread each. One turn in five matches nothing, one in five leaves its skill unused, and 3% of calls fail. */
function turn(index: number): AgentEvent[] {
  const skill = { skill: `skill-${index % 499}`, version: `1.0.${index % 2}+0a1b2c3d` };
  const request = `请查一下第 ${index} 号订单, and tell me what is late`;
  const milliseconds = (index * 7919) % 5000;
  const timed = { ok: true, milliseconds, retries: 0 };
  const tools = ["load_skill", "unload_skill", "read_file", "order_query", "order_cancel"];
  const usage = { model: "deepseek-chat", inputTokens: 900, outputTokens: 60 };
  const model: EventBody = { type: "model_finished", ...usage, ...timed, skills: [skill], tools, result: request };
  const outcome = index % 33 ? "ok" : "failed";
  const call = {
    id: `call_${randomUUID()}`,
    tool: "order_query",
    ...timed,
    outcome,
    args: { request },
    result,
  } as const;
  const bodies: EventBody[] = [{ type: "turn_started", request }, model];
  if (index % 5 > 0)
    bodies.push({ type: "skill_loaded", ...skill, by: "model", isCallable: true, milliseconds, tools }, model);
  if (index % 5 > 1)
    bodies.push({ type: "tool_finished", ...skill, ...call }, { type: "tool_finished", ...skill, ...call }, model);
  bodies.push({ type: "turn_finished", hasSkill: index % 5 > 0, request });
  const head = {
    v: 1,
    time: new Date().toISOString(),
    trace: randomBytes(8).toString("hex"),
    thread: randomUUID(),
  } as const;
  return bodies.map((body) => ({ ...head, ...body }));
}

const home = mkdtempSync(join(tmpdir(), "skillgate-stats-"));
const postgres = values.database ? await startPostgres() : undefined;
const database = postgres && new Database(postgres.url);
if (database) await migrate(database, async () => {});
for (let [written, index] = [0, 0]; written < Number(values.events); ) {
  const events = Array.from({ length: 200 }, () => turn(index++)).flat();
  written += events.length;
  await database?.query("INSERT INTO skillgate.threads (thread_id, owner) SELECT DISTINCT unnest($1::uuid[]), 'ann'", [
    events.map(({ thread }) => thread),
  ]);
  await (database
    ? storeEvents(database, events)
    : appendToLog(home, { enabled: true, megabytes: 50, files: 1000, days: 1 }, events));
}
await database?.pool.end();
const bytes = (await logFiles(home)).reduce((sum, file) => sum + statSync(file).size, 0);

const peak = "data:text/javascript,process.on('exit', () => console.error(process.resourceUsage().maxRSS))";
for (let round = 0; round < 3; round++) {
  const startedAt = performance.now();
  const env = { ...process.env, SKILLGATE_HOME: home, DATABASE_URL: postgres?.url ?? "none" };
  const run = spawnSync(process.execPath, ["--import", peak, binary, "stats", "--json"], {
    env,
    encoding: "utf8",
    maxBuffer: 1e9,
  });
  const seconds = ((performance.now() - startedAt) / 1000).toFixed(1);
  const store = postgres ? "PostgreSQL" : `${Math.round(bytes / 1e6)} MB of files`;
  console.log(
    `${JSON.parse(run.stdout).events} events in ${store}: ${seconds} s, ${Math.round(Number(run.stderr) / 1000)} MB`,
  );
}
await postgres?.close();
rmSync(home, { recursive: true });
