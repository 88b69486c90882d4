// Usage: npm run load [-- THREADS [TURNS]]
// Two replicas, PostgreSQL and a stand-in model, all on loopback. First a short run when idle, then a load with faults.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { demoSkill, payTool } from "../tests/support/demo-skill.js";
import { startDevServer } from "../tests/support/dev-server.js";
import { startEndpoint } from "../tests/support/endpoint.js";
import { tempFolder } from "../tests/support/files.js";
import { startPostgres } from "../tests/support/postgres.js";
import { startReplica } from "../tests/support/replica.js";

const LONGEST_MINUTES = 15;
const IDLE_WARM_UP = 10;
const IDLE_SAMPLES = 30;
const MOST_ADDED_MS = 100;

type Replica = Awaited<ReturnType<typeof startReplica>>;
type Message = { role?: string; name?: string; content: string };

const [threadCount = 200, turnCount = 10] = process.argv.slice(2).map(Number);
if (![threadCount, turnCount].every((count) => Number.isInteger(count) && count > 0) || threadCount > 500) {
  console.error("Usage: npm run load [-- THREADS [TURNS]], with at most 500 threads.");
  process.exit(2);
}

const root = mkdtempSync(join(tmpdir(), "skillgate-load-"));
process.env.TEST_ROOT = root;
// The developer's own .env stays out of it.
process.chdir(root);
const failures: string[] = [];
const closers: (() => unknown)[] = [];
const demo = demoSkill(payTool);

function percentile(values: number[], share: number): number {
  return Math.round(values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? 0);
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

async function api<T>(url: string, path: string, body?: object): Promise<T> {
  const headers = { "x-api-key": "load-key", "content-type": "application/json" };
  const response = await fetch(url + path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
  return (await response.json()) as T;
}

const newThread = async (url: string): Promise<string> =>
  (await api<{ thread_id: string }>(url, "/threads", {})).thread_id;

function runTurn(url: string, thread: string, content: string): Promise<{ messages?: Message[] }> {
  const input = { messages: [{ role: "user", content }] };
  return api(url, `/threads/${thread}/runs/wait`, {
    assistant_id: "agent",
    input,
    metadata: { content },
    multitask_strategy: "reject",
  });
}

/** "/demo X" is answered with a tool call and then "done X"; anything else at once. */
function reply({ messages }: { messages: Message[] }): unknown {
  const start = messages.findLastIndex(({ role }) => role === "user");
  const turn = /\/demo (\S+)/.exec(messages[start]?.content ?? "")?.[1];
  if (!turn) return "hello";
  return messages.at(-1)?.role === "tool" ? `done ${turn}` : { calls: [{ name: "pay", args: { to: turn } }] };
}

async function measureIdle(serve: string, env: object): Promise<void> {
  const { url: dev, close } = await startDevServer(env);
  closers.push(close);
  const times = { serve: [] as number[], dev: [] as number[] };
  for (let round = -IDLE_WARM_UP; round < IDLE_SAMPLES; round++) {
    for (const [url, samples] of [
      [serve, times.serve],
      [dev, times.dev],
    ] as const) {
      const thread = await newThread(url);
      const took = await timed(async () => {
        const result = await runTurn(url, thread, "hi");
        if (result.messages?.at(-1)?.content !== "hello") throw new Error(`A short run gave ${JSON.stringify(result)}`);
      });
      if (round >= 0) samples.push(took);
    }
  }
  await closers.pop()?.();
  const [underServe, underDev] = [percentile(times.serve, 0.5), percentile(times.dev, 0.5)];
  console.log(`Short run when idle, p50 of ${IDLE_SAMPLES}: serve ${underServe} ms, langgraphjs dev ${underDev} ms`);
  // The model answers at once, so the whole time counts as added.
  if (underServe >= MOST_ADDED_MS) failures.push(`A short run took ${MOST_ADDED_MS} ms or more.`);
  if (underServe * 2 > underDev) failures.push("serve was not twice as fast as langgraphjs dev.");
}

async function measureLoad(
  replicas: Replica[],
  addReplica: () => Promise<Replica>,
  restartDatabase: () => Promise<void>,
): Promise<void> {
  const total = threadCount * turnCount;
  const latencies: number[] = [];
  let [requests, reconnects, peakMegabytes] = [0, 0, 0];
  const anyUrl = (): string => replicas[requests++ % replicas.length].url;

  async function takeTurn(thread: string, content: string): Promise<unknown> {
    for (let isFirst = true; ; isFirst = false) {
      try {
        // After a lost connection, only the thread's runs can say whether this one was accepted.
        const path = `/threads/${thread}/runs`;
        const runs = isFirst
          ? []
          : await api<{ run_id: string; metadata: Message }[]>(anyUrl(), `${path}?limit=${turnCount + 1}`);
        const accepted = runs.find(({ metadata }) => metadata.content === content);
        return await (accepted ? api(anyUrl(), `${path}/${accepted.run_id}/join`) : runTurn(anyUrl(), thread, content));
      } catch (error) {
        // That is how fetch reports a broken connection. An error status is a failure.
        if (!(error instanceof TypeError)) throw error;
        reconnects++;
        await sleep(200);
      }
    }
  }

  async function causeFaults(): Promise<void> {
    while (latencies.length < total / 4) await sleep(20);
    await replicas.shift().close("SIGKILL");
    replicas.push(await addReplica());
    while (latencies.length < total * 0.6) await sleep(20);
    if (latencies.length === total) failures.push("The load ended before the database was restarted: use more turns.");
    await restartDatabase();
  }

  const sampler = setInterval(() => {
    const pids = replicas.map(({ child }) => child.pid).join();
    const sizes = execFileSync("ps", ["-o", "rss=", "-p", pids], { encoding: "utf8" }).trim().split(/\s+/);
    peakMegabytes = Math.max(peakMegabytes, ...sizes.map((size) => Math.round(Number(size) / 1024)));
  }, 1000);
  closers.push(() => clearInterval(sampler));
  const threads = await Promise.all(Array.from({ length: threadCount }, () => newThread(anyUrl())));
  const turnsOf = (index: number): string[] => Array.from({ length: turnCount }, (_, turn) => `${index}-${turn}`);
  const converse = async (thread: string, index: number): Promise<void> => {
    for (const turn of turnsOf(index)) latencies.push(await timed(() => takeTurn(thread, `/demo ${turn}`)));
  };
  const seconds = (await timed(() => Promise.all([causeFaults(), ...threads.map(converse)]))) / 1000;

  const calls = demo.runs();
  let [wrong, unknown] = [0, 0];
  for (const [index, thread] of threads.entries()) {
    const { values } = await api<{ values: { messages: Message[] } }>(anyUrl(), `/threads/${thread}/state`);
    const said = values.messages
      .filter(({ name, content }) => content && name !== "load_skill")
      .map(({ content }) => content);
    const runs = await api<{ status: string }[]>(anyUrl(), `/threads/${thread}/runs?limit=${turnCount + 1}`);
    const statuses = runs.map(({ status }) => status);
    const expected = turnsOf(index).flatMap((turn, place) => {
      // A call that a fault cut short is not run again: the model is told so.
      const result = said[place * 3 + 1] ?? "";
      const isUnknown = result.startsWith("Error: outcome unknown.");
      if (isUnknown) unknown++;
      const count = calls.filter((call) => call === `pay ${turn}`).length;
      if (count > 1 || (count === 0 && !isUnknown)) failures.push(`The tool of turn ${turn} ran ${count} times.`);
      return [`/demo ${turn}`, isUnknown ? result : `paid ${turn}`, `done ${turn}`];
    });
    if (isDeepStrictEqual([said, statuses], [expected, Array(turnCount).fill("success")])) continue;
    if (wrong++ < 3) failures.push(`Thread ${index} holds ${JSON.stringify(said)}, and its runs are ${statuses}.`);
  }
  console.log(
    `${total} runs on ${threadCount} threads in ${seconds.toFixed(0)} s: ${(total / seconds).toFixed(1)} a second`,
  );
  console.log(
    `p50 ${percentile(latencies, 0.5)} ms, p99 ${percentile(latencies, 0.99)} ms; a replica's peak memory ${peakMegabytes} MB`,
  );
  console.log(`Threads with a lost or doubled turn: ${wrong}. Broken connections: ${reconnects}`);
  console.log(`Tool calls cut short, and reported to the model as of unknown outcome: ${unknown}`);
}

async function main(): Promise<void> {
  const postgres = await startPostgres();
  closers.push(postgres.close);
  const endpoint = await startEndpoint(reply, { keepRequests: false });
  closers.push(endpoint.close);
  const environment = (): object => ({
    ...endpoint.env,
    DATABASE_URL: postgres.url,
    SKILLGATE_API_KEYS: "load:load-key",
    SKILLGATE_SKILLS: demo.folder,
    SKILLGATE_HOME: tempFolder({ "skillgate.yaml": { approval: { allow: ["pay"] } } }),
    SKILLGATE_EMBEDDINGS: "off",
    LANGGRAPH_CLI_NO_ANALYTICS: "1",
    LANGSMITH_TRACING: "false",
  });
  async function addReplica(): Promise<Replica> {
    const replica = await startReplica(environment());
    closers.push(replica.close);
    return replica;
  }
  const replicas = await Promise.all([addReplica(), addReplica()]);
  await measureIdle(replicas[0].url, environment());
  await measureLoad(replicas, addReplica, () => postgres.stop().then(postgres.start));
}

const overdue = sleep(LONGEST_MINUTES * 60_000).then(() => failures.push(`It took over ${LONGEST_MINUTES} minutes.`));
await Promise.race([main(), overdue]).catch((error) => failures.push(error.stack));
for (const close of closers.reverse()) await close();
process.chdir(tmpdir());
rmSync(root, { recursive: true, force: true });
for (const failure of failures) console.error(`FAILED: ${failure}`);
process.exit(failures.length > 0 ? 1 : 0);
