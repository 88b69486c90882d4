import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@langchain/langgraph-sdk";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { cli } from "../support/cli.js";
import { demoSkill, payTool } from "../support/demo-skill.js";
import { startEndpoint } from "../support/endpoint.js";
import { tempFolder } from "../support/files.js";
import { initdb, startPostgres } from "../support/postgres.js";
import { lacks } from "../support/programs.js";
import { startReplica } from "../support/replica.js";

const until = (check, timeout = 30_000) => vi.waitFor(check, { timeout, interval: 50 });
const pay = (to) => ({ calls: [{ name: "pay", args: { to } }] });
const otherTools = `{ name: "hang", run: () => (note("hang"), new Promise(() => {})) }, { name: "ask", run: () => "approved" }`;
const command = (command) => ({ calls: [{ name: "run_command", args: { command } }] });

// The tests share two replicas, and run in order: some end one and start another.
describe.skipIf(lacks(initdb))("two replicas on one database", { tags: "database" }, () => {
  const scripts = new Map();
  const replicas = [];
  let postgres, endpoint, demo;

  const environment = (settings = {}) => ({
    ...endpoint.env,
    DATABASE_URL: postgres.url,
    SKILLGATE_API_KEYS: "ann:ann-key",
    SKILLGATE_SKILLS: demo.folder,
    SKILLGATE_HOME: tempFolder({
      "skillgate.yaml": {
        approval: { allow: ["pay", "hang", "write_file", "run_command"] },
        server: { drainSeconds: 3, ...settings },
      },
    }),
  });
  async function addReplica(settings) {
    const env = environment(settings);
    const replica = await startReplica(env);
    const client = new Client({ apiUrl: replica.url, apiKey: "ann-key", callerOptions: { maxRetries: 0 } });
    replicas.push({ ...replica, client, home: env.SKILLGATE_HOME });
    return replicas.at(-1);
  }
  const living = () => replicas.filter(({ child }) => child.exitCode === null && child.signalCode === null);
  const other = (replica) => living().find((candidate) => candidate !== replica);
  const logsOf = ({ output }) =>
    output.stderr
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const logged = (replica, event, run) =>
    logsOf(replica).find((line) => line.event === event && line.run_id === run.run_id);
  const holderOf = (run) => vi.waitUntil(() => living().find((replica) => logged(replica, "run started", run)), 30_000);
  const get = ({ url }, path) => fetch(url + path, { headers: { "x-api-key": "ann-key" } });
  const newThread = async () => (await living()[0].client.threads.create()).thread_id;
  const storedFor = (thread) =>
    postgres.psql(
      ["threads", "runs", "files", "checkpoints", "checkpoint_writes", "checkpoint_blobs"]
        .map((table) => `SELECT md5(t::text) FROM skillgate.${table} t WHERE thread_id = '${thread}'`)
        .join(" UNION ALL ")
        .concat(" ORDER BY 1"),
    );

  /** Starts a turn in which the model gives these replies. A function is called for each request at its step. */
  function startTurn(thread, name, replies, replica = living()[0]) {
    scripts.set(name, replies);
    const input = { messages: [{ role: "user", content: `/demo ${name}` }] };
    return replica.client.runs.create(thread, "agent", { input, multitaskStrategy: "enqueue" });
  }
  /** A reply that waits for `release` the first time that it is asked for. */
  function held(first, later = first) {
    let release, reach;
    let asked = 0;
    const released = new Promise((resolve) => (release = resolve));
    const reached = new Promise((resolve) => (reach = resolve));
    function reply() {
      reach();
      return asked++ ? later : released.then(() => first);
    }
    return Object.assign(reply, { release, reached, asked: () => asked });
  }
  async function transcript({ client }, { thread_id, run_id }) {
    await client.runs.join(thread_id, run_id);
    expect((await client.runs.get(thread_id, run_id)).status).toBe("success");
    const { messages } = (await client.threads.getState(thread_id)).values;
    return messages
      .filter(({ name }) => name !== "load_skill")
      .map(({ content }) => content)
      .filter(Boolean);
  }
  const payments = (name) => demo.runs().filter((line) => line.startsWith(`pay ${name}`));

  beforeAll(async () => {
    demo = demoSkill(`${payTool}, ${otherTools}`, { files: { "demo/scripts/none.sh": "" } });
    postgres = await startPostgres();
    endpoint = await startEndpoint(({ messages }) => {
      const start = messages.findLastIndex(({ role, content }) => role === "user" && content.includes("/demo "));
      const step = messages
        .slice(start)
        .filter(
          ({ role, tool_calls }) => role === "assistant" && tool_calls?.[0].function.name !== "load_skill",
        ).length;
      const reply = scripts.get(/\/demo (\S+)/.exec(messages[start].content)[1])[step];
      return typeof reply === "function" ? reply() : reply;
    });
    await Promise.all([addReplica(), addReplica()]);
  });

  afterAll(async () => {
    await Promise.all(replicas.map((replica) => replica.close()));
    await Promise.all([endpoint?.close(), postgres?.close()]);
  });

  test("starting together on an empty database migrates it once", async () => {
    expect(postgres.psql("SELECT max(version) FROM skillgate.migrations")).toBe("2");
    for (const replica of replicas) {
      expect((await fetch(`${replica.url}/ok?check_db=1`)).status).toBe(200);
      expect(logsOf(replica).map(({ event }) => event)).toEqual(["listening"]);
    }
  });

  test("a database from a newer release is refused", async () => {
    postgres.psql("INSERT INTO skillgate.migrations VALUES (3)");
    const { status, stderr } = await cli(["serve", "--port", "0"], { env: environment() });
    postgres.psql("DELETE FROM skillgate.migrations WHERE version = 3");
    expect(status).toBe(1);
    expect(stderr).toContain("A newer skillgate wrote this database (format 3)");
  });

  test("a thread's runs go one at a time, in order, whichever replica accepts them", async () => {
    const thread = await newThread();
    const first = held("answer 0");
    const runs = [];
    for (const turn of [0, 1, 2, 3, 4, 5])
      runs.push(await startTurn(thread, `order-${turn}`, [turn ? `answer ${turn}` : first], replicas[turn % 2]));
    await first.reached;
    const statuses = (await replicas[0].client.runs.list(thread)).map(({ status }) => status);
    expect(statuses.sort()).toEqual([...Array(5).fill("pending"), "running"]);
    first.release();
    expect(await transcript(replicas[0], runs.at(-1))).toEqual(
      runs.flatMap((_, turn) => [`/demo order-${turn}`, `answer ${turn}`]),
    );
  });

  test("logs are JSON on standard error with run and thread ids, and metrics name the skill and tool", async () => {
    const run = await startTurn(await newThread(), "logs", [pay("logs-private"), "done"]);
    await transcript(replicas[0], run);
    const holder = await holderOf(run);
    await until(() =>
      expect(logged(holder, "run ended", run)).toMatchObject({ thread_id: run.thread_id, status: "success" }),
    );
    expect(logsOf(holder)).toContainEqual(
      expect.objectContaining({ event: "tool_finished", run_id: run.run_id, thread_id: run.thread_id, tool: "pay" }),
    );
    expect(holder.output.stderr).not.toContain("logs-private");
    const metrics = await (await get(holder, "/metrics")).text();
    expect(metrics).toContain('skillgate_tool_call_seconds_count{skill="demo",tool="pay",outcome="ok"} 1');
    expect(metrics).toMatch(/^skillgate_skill_loads_total\{skill="demo"\} [1-9]/m);
    expect(metrics).toContain("skillgate_runs_active 0");

    const failed = await startTurn(await newThread(), "fails", []);
    const failer = await holderOf(failed);
    await until(() =>
      expect(logsOf(failer)).toContainEqual(expect.objectContaining({ level: "error", run_id: failed.run_id })),
    );
    expect(replicas.map(({ output }) => output.stdout)).toEqual(["", ""]);
  });

  test("a database restart mid-run loses nothing, and readiness follows it", async () => {
    const thread = await newThread();
    const second = held(pay("restart-2"));
    await startTurn(thread, "restart", [pay("restart-1"), second, "done"]);
    const queued = await startTurn(thread, "queued", ["done too"]);
    await second.reached;
    await postgres.stop();
    second.release();
    expect((await fetch(`${replicas[0].url}/ok?check_db=1`)).status).toBe(503);
    expect((await fetch(`${replicas[0].url}/ok`)).status).toBe(200);
    const joined = transcript(replicas[1], queued);
    await postgres.start();
    expect(await joined).toEqual([
      "/demo restart",
      "paid restart-1",
      "paid restart-2",
      "done",
      "/demo queued",
      "done too",
    ]);
    expect(payments("restart")).toHaveLength(2);
    expect(second.asked()).toBe(1);
    expect((await fetch(`${replicas[0].url}/ok?check_db=1`)).status).toBe(200);
    await until(() =>
      expect(postgres.psql("SELECT count(*) FROM pg_stat_activity WHERE query = 'LISTEN skillgate'")).toBe("2"),
    );
  });

  test("a replica frozen past its lease writes nothing more", async () => {
    const thread = await newThread();
    const second = held(pay("frozen-stale"), pay("frozen-2"));
    const write = { calls: [{ name: "write_file", args: { path: "kept.txt", content: "kept" } }] };
    const run = await startTurn(thread, "frozen", [write, second, "done"]);
    await second.reached;
    const frozen = await holderOf(run);
    frozen.child.kill("SIGSTOP");
    second.release();
    const said = await transcript(other(frozen), run);
    const stored = storedFor(thread);
    writeFileSync(join(frozen.home, "server", "workspaces", `t-${thread}`, "kept.txt"), "stale");
    frozen.child.kill("SIGCONT");
    await until(() => expect(logged(frozen, "run ended", run)).toMatchObject({ status: "moved" }));
    expect(storedFor(thread)).toBe(stored);
    expect(said).toEqual(["/demo frozen", expect.stringContaining("kept.txt"), "paid frozen-2", "done"]);
    expect(payments("frozen")).toEqual(["pay frozen-2"]);
  });

  test.skipIf(lacks("bwrap"))(
    "after kill -9 the run resumes on the other replica, with its files and no step repeated",
    async () => {
      const thread = await newThread();
      const make =
        "mkdir .config 数据; echo dot >.config/a; echo 你好 >数据/b; echo 'echo ran' >go; chmod +x go; touch gone";
      const last = held("never", command("cat .config/a 数据/b; ./go; test -e gone || echo deleted"));
      const run = await startTurn(thread, "killed", [pay("killed"), command(make), command("rm gone"), last, "done"]);
      await last.reached;
      const holder = await holderOf(run);
      const killedAt = Date.now();
      await holder.close();
      const [said] = await Promise.all([
        transcript(other(holder), run).finally(() => expect(Date.now() - killedAt).toBeLessThan(30_000)),
        addReplica(),
      ]);
      expect(said).toEqual([
        "/demo killed",
        "paid killed",
        expect.any(String),
        expect.any(String),
        expect.stringContaining("dot\n你好\nran\ndeleted"),
        "done",
      ]);
      expect(payments("killed")).toHaveLength(1);
    },
  );

  test("SIGTERM lets a run end, answers those who wait, and moves on a run that outlasts the wait", async () => {
    const [quick, slow] = [held("quick done"), held("never", "slow done")];
    // With the other replica paused, all runs go to this one.
    const [leaving, staying] = living();
    const threads = [await newThread(), await newThread()];
    staying.child.kill("SIGSTOP");
    const quickRun = await startTurn(threads[0], "quick", [quick]);
    const slowRun = await startTurn(threads[1], "slow", [pay("slow"), slow]);
    const hungRun = await startTurn(await newThread(), "hung", [{ calls: [{ name: "hang" }] }, "hung done"]);
    const askRun = await startTurn(await newThread(), "ask", [{ calls: [{ name: "ask" }] }, "ask done"]);
    const hung = until(() => expect(demo.runs()).toContain("hang"));
    await Promise.all([quick.reached, slow.reached, hung, transcript(leaving, askRun)]).finally(() =>
      staying.child.kill("SIGCONT"),
    );
    const stream = await get(leaving, `/threads/${threads[0]}/runs/${quickRun.run_id}/stream`);
    // Moves by earlier upgrades must not count as failed attempts.
    postgres.psql(`UPDATE skillgate.runs SET attempt = 3, handovers = 2 WHERE run_id = '${slowRun.run_id}'`);
    const closed = leaving.close("SIGTERM");
    await until(() => expect(leaving.output.stderr).toContain('"draining"'));
    await expect(
      fetch(`${leaving.url}/ok?check_db=1`).then(
        ({ ok }) => ok,
        () => false,
      ),
    ).resolves.toBe(false);
    quick.release();
    expect(await stream.text()).toContain("quick done");
    expect((await closed).status).toBe(0);
    expect(quick.asked()).toBe(1);
    expect(await transcript(staying, slowRun)).toEqual(["/demo slow", "paid slow", "slow done"]);
    expect(payments("slow")).toHaveLength(1);
    // A call that was cut short is not repeated, but one that only waited for approval runs.
    expect(await transcript(staying, hungRun)).toEqual([
      "/demo hung",
      expect.stringContaining("outcome unknown"),
      "hung done",
    ]);
    expect(demo.runs().filter((line) => line === "hang")).toHaveLength(1);
    const approval = { command: { resume: { decisions: [{ type: "approve" }] } } };
    const approved = await staying.client.runs.create(askRun.thread_id, "agent", approval);
    expect(await transcript(staying, approved)).toEqual(["/demo ask", "approved", "ask done"]);
  });

  test("retention deletes old threads with all that they stored, and spares recent and busy ones", async () => {
    const [old, recent, busy] = [await newThread(), await newThread(), await newThread()];
    const [replica] = living();
    const write = { calls: [{ name: "write_file", args: { path: "a.txt", content: "a" } }] };
    await transcript(replica, await startTurn(old, "old", [write, "done"]));
    const reply = held("done");
    const run = await startTurn(busy, "busy", [reply]);
    await reply.reached;
    postgres.psql(
      `UPDATE skillgate.threads SET updated_at = now() - interval '31 days' WHERE thread_id IN ('${old}', '${busy}')`,
    );
    await addReplica({ retentionDays: 30 });
    await until(() => expect(storedFor(old)).toBe(""));
    const copy = join(replica.home, "server", "workspaces", `t-${old}`);
    await until(() => expect(existsSync(copy)).toBe(false));
    expect((await get(replica, `/threads/${recent}`)).status).toBe(200);
    reply.release();
    expect(await transcript(replica, run)).toEqual(["/demo busy", "done"]);
  });
});
