import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Command, MemorySaver } from "@langchain/langgraph";
import { Client } from "@langchain/langgraph-sdk";
import { openCatalog } from "skillgate";
import { call, scenario, scriptedModel } from "skillgate/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { adapters } from "../support/adapters.js";
import { startEndpoint } from "../support/endpoint.js";
import { doing, load, obedient } from "../support/eval-skills.js";
import { faultyServer, readLog } from "../support/faulty-server.mjs";
import { skillFile, tempFolder, writeFiles } from "../support/files.js";
import { gitRepository, newHome, skillVersion } from "../support/install.js";
import { initdb, startPostgres } from "../support/postgres.js";
import { isRunning } from "../support/processes.js";
import { lacks } from "../support/programs.js";
import { startReplica } from "../support/replica.js";
import { runCommand } from "../support/run-command.js";
import { skipTime } from "../support/waiting.js";

const noGit = lacks("git");
const soon = (check) => vi.waitFor(check, { timeout: 10_000, interval: 200 });

/** Version 1 of "orders" is installed, and version 2, whose tool fails, is committed in its source. */
async function library() {
  const [source, home] = [tempFolder(), tempFolder()];
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd: source });
  const commit = (version, code) => {
    writeFiles(source, {
      "orders/SKILL.md": skillFile("orders", `Rules of v${version}.`, `metadata:\n  version: ${version}.0.0`),
      "orders/tools.mjs": `export default [{ name: "find", readOnly: true, run() { ${code} } }];`,
      "orders/evals/evals.json": {
        evals: [{ id: "find", prompt: doing(load("orders"), ["find", {}]), expect_tools: ["find"] }],
      },
    });
    git("add", "-A");
    git("commit", "-qm", `Version ${version}`);
  };
  const run = async (args, { status = 0, env } = {}) => {
    const result = await runCommand(args, { env: { SKILLGATE_HOME: home, ...env } });
    expect(result.status, result.stderr).toBe(status);
    return result;
  };
  git("init", "-q");
  commit(1, 'return "found";');
  await run(["add", source, "--yes"]);
  commit(2, 'throw new Error("v2 is broken");');
  return { home, run };
}

/** Gives a function that runs a turn, and says which version's instructions and tool it met. */
async function agentOn(home, { create } = adapters[0], checkpointer = new MemorySaver()) {
  const model = scriptedModel();
  const agent = await create({ home, model, checkpointer });
  const turn = async (thread_id) => {
    model.add(call("find"), "Done.");
    const { messages } = await agent.invoke({ messages: "/orders" }, { configurable: { thread_id } });
    const version = Number(/Rules of v(\d)/.exec(model.calls.at(-1).text)[1]);
    expect(messages.at(-2).text).toBe(version === 1 ? "found" : "Error: v2 is broken");
    return version;
  };
  return Object.assign(turn, { close: () => agent.close() });
}

describe.skipIf(noGit)("a rollout", () => {
  test("a skill goes from git through add, a 10% rollout, comparison and rollback", { timeout: 180_000 }, async () => {
    const { home, run } = await library();
    await run(["rollout", "orders", "10", "--yes"]);
    expect((await run(["list"])).stdout).toMatch(/Rolling out: 2\.0\.0\+\w+ to 10% of threads/);

    const turn = await agentOn(home);
    const onNext = [];
    for (let index = 0; index < 200; index++) if ((await turn(`t${index}`)) === 2) onNext.push(`t${index}`);
    expect(onNext.length).toBeGreaterThan(8);
    expect(onNext.length).toBeLessThan(34);

    await soon(async () => {
      const [{ versions }] = (await run(["stats", "orders", "--json"])).json.skills;
      expect(versions.toSorted((a, b) => a.version.localeCompare(b.version))).toMatchObject([
        { side: "current", loads: 200 - onNext.length, successRate: 1 },
        { side: "next", loads: onNext.length, successRate: 0 },
      ]);
    });
    const endpoint = await startEndpoint(obedient);
    onTestFinished(() => endpoint.close());
    const { env } = endpoint;
    const compared = await run(["eval", "orders", "--rollout", "--repeat", "3", "--json"], { env, status: 1 });
    expect(compared.json).toMatchObject({
      regressions: 1,
      comparedWith: expect.stringContaining("1.0.0"),
      cases: [{ passRate: { rate: 0 }, compared: { rate: 1 }, reasons: [expect.stringContaining("v2 is broken")] }],
    });
    await run(["eval", "orders"], { env });

    await run(["rollback", "orders"]);
    await soon(async () => expect(await turn(onNext[0])).toBe(1));
    expect((await run(["eval", "orders", "--rollout"], { env, status: 2 })).stderr).toContain("not being rolled out");
  });

  test.each(adapters)("a thread keeps its version until promotion, in $name", async (adapter) => {
    const { home, run } = await library();
    const checkpointer = new MemorySaver();
    const before = await agentOn(home, adapter, checkpointer);
    expect(await before("old")).toBe(1);

    await run(["rollout", "orders", "100", "--yes"]);
    const during = await agentOn(home, adapter, checkpointer);
    expect([await during("old"), await during("new")]).toEqual([1, 2]);
    expect((await run(["call", "orders", "find"])).stdout).toContain("found");

    await run(["rollout", "orders", "0"]);
    const paused = await agentOn(home, adapter, checkpointer);
    expect([await paused("new"), await paused("newer")]).toEqual([2, 1]);

    await run(["promote", "orders"]);
    await soon(async () => expect(await before("old")).toBe(2));
  });

  test("a thread that was rolled back stays so when the same version is rolled out again", async () => {
    const { home, run } = await library();
    const checkpointer = new MemorySaver();
    const versions = [];
    for (const args of [
      ["rollout", "orders", "100", "--yes"],
      ["rollback", "orders"],
      ["rollout", "orders", "1"],
    ]) {
      await run(args);
      versions.push(await (await agentOn(home, adapters[0], checkpointer))("t"));
    }
    expect(versions).toEqual([2, 1, 1]);
  });

  test("skills inside the next version come with it", async () => {
    const inner = (name, version) => ({ [`app/${name}/SKILL.md`]: skillFile(name, `${name} v${version}.`) });
    const [source, home] = [gitRepository({ ...skillVersion("app", 1), ...inner("kept", 1) }), newHome()];
    await home.run(["add", source.folder]);
    source.commit({ ...skillVersion("app", 2, { needs: "fresh" }), ...inner("kept", 2), ...inner("fresh", 2) });
    await home.run(["rollout", "app", "100"]);
    const model = scriptedModel();
    const agent = await adapters[0].create({ home: home.folder, model });
    model.add(call("load_skill", { name: "kept" }), "Done.");
    await agent.invoke({ messages: "/app" });
    for (const text of ["Rules of v2", "fresh v2", "kept v2"]) expect(model.calls.at(-1).text).toContain(text);
  });

  test("`eval --rollout` does not blame a skill for another's rollout", async () => {
    const evals = { evals: [{ id: "a", prompt: doing(load("app"), ["which", {}]), expect_tools: ["which"] }] };
    const files = (version, code) => ({
      ...skillVersion("app", version, { needs: "base" }),
      ...skillVersion("base", version, { code }),
    });
    const endpoint = await startEndpoint(obedient);
    onTestFinished(() => endpoint.close());
    const [source, home] = [gitRepository({ ...files(1, "1"), "app/evals/evals.json": evals }), newHome(endpoint.env)];
    await home.run(["add", source.folder, "--yes"]);
    source.commit(files(2, "broken()"));
    for (const name of ["app", "base"]) await home.run(["rollout", name, "10", "--yes"]);
    expect((await home.run(["eval", "app", "--rollout", "--json"])).json).toMatchObject({ passed: 1, regressions: 0 });
  });

  test.each(adapters)("a waiting call never runs a version that has gone, in $name", async ({ create }) => {
    const files = (version) => ({
      ...skillVersion("demo", version),
      "demo/tools.mjs": `export default [{ name: "send", run: () => "sent by ${version}" }];`,
    });
    const [source, home] = [gitRepository(files(1)), newHome()];
    await home.run(["add", source.folder, "--yes"]);
    source.commit(files(2));
    await home.run(["update", "--yes"]);
    const model = scriptedModel();
    const agent = await create({ home: home.folder, model, checkpointer: new MemorySaver() });
    const approvedAfter = async (thread_id) => {
      const config = { configurable: { thread_id } };
      model.add(call("send"), "Done.");
      await agent.invoke({ messages: "/demo" }, config);
      await home.run([thread_id, "demo"]);
      // The catalog's longest rest.
      skipTime(700);
      const { messages } = await agent.invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), config);
      return messages.findLast(({ type }) => type === "tool").text;
    };
    expect(await approvedAfter("rollback")).toBe("sent by 1");
    expect(await approvedAfter("remove")).toMatch(/^Error: .*send/);
  });

  test("the server of a removed skill ends at the next step, though no skill is loaded", async () => {
    const [home, log] = [newHome(), join(tempFolder(), "log")];
    const source = tempFolder({ ...skillVersion("demo", 1), "demo/mcp.json": { own: faultyServer(log) } });
    await home.run(["add", source, "--yes"]);
    const chat = await adapters[0].start({ home: home.folder });
    await chat.say("/demo", "Loaded.");
    const { pid } = readLog(log).findLast(({ event }) => event === "start");
    expect(isRunning(pid)).toBe(true);
    await home.run(["remove", "demo"]);
    await soon(async () => {
      await chat.say("Hello", "Hello.");
      expect(isRunning(pid)).toBe(false);
    });
  });

  test("a lock file that breaks leaves running agents as they were, and is reported", async () => {
    const { home, run } = await library();
    const turn = await agentOn(home);
    const path = join(home, "skills.lock.json");
    writeFileSync(path, readFileSync(path, "utf8").slice(0, 40));
    expect((await run(["list", "--json"])).json.diagnostics).toMatchObject([{ path, severity: "error" }]);
    expect(await turn("t")).toBe(1);
  });

  test.skipIf(lacks(initdb))(
    "replicas that share only a lock file and a database agree on each thread",
    { tags: "database", timeout: 180_000 },
    async () => {
      const { home, run } = await library();
      await run(["rollout", "orders", "50", "--yes"]);
      const otherHome = tempFolder();
      await run(["install", join(home, "skills.lock.json"), "--yes"], { env: { SKILLGATE_HOME: otherHome } });
      const postgres = await startPostgres();
      const endpoint = await startEndpoint(({ messages }) => /Rules of v\d/.exec(JSON.stringify(messages))[0]);
      const env = { ...endpoint.env, DATABASE_URL: postgres.url, SKILLGATE_API_KEYS: "ann:ann-key" };
      onTestFinished(() => Promise.all([endpoint.close(), postgres.close()]));
      const threads = Array.from(
        { length: 12 },
        (_, index) => `00000000-0000-4000-8000-${String(index).padStart(12, "0")}`,
      );
      // One after the other, since any replica may take any run.
      const answersOn = async (SKILLGATE_HOME) => {
        const replica = await startReplica({ ...env, SKILLGATE_HOME });
        const { runs } = new Client({ apiUrl: replica.url, apiKey: "ann-key" });
        const input = { messages: [{ role: "user", content: "/orders" }] };
        const turns = threads.map((thread) => runs.wait(thread, "agent", { input, ifNotExists: "create" }));
        return (await Promise.all(turns).finally(() => replica.close("SIGTERM"))).map(
          ({ messages }) => messages.at(-1).content,
        );
      };
      const first = await answersOn(home);
      expect(new Set(first).size).toBe(2);
      expect(await answersOn(otherHome)).toEqual(first);
    },
  );
});

test("quality breaks a tie in search, but neither beats a better match nor hides a skill", async () => {
  const described = (name, description) => `---\nname: ${name}\ndescription: ${description}\n---\nDo it.`;
  const skills = [
    tempFolder({
      "alpha/SKILL.md": described("alpha", "Tracks parcels by sea."),
      "alpha/tools.mjs": `export default [{ name: "go", readOnly: true, run() { throw new Error("down"); } }];`,
      "bravo/SKILL.md": described("bravo", "Tracks parcels by air."),
    }),
  ];
  const home = tempFolder();
  const search = async (query, limit) => {
    const catalog = await openCatalog({ home, skills });
    const found = await catalog.search(query, { limit });
    await catalog.close();
    return found.map(({ name }) => name);
  };
  expect(await search("parcels")).toEqual(["alpha", "bravo"]);
  const chat = await scenario({ home, skills });
  await chat.say("/alpha", call("go"), call("go"), call("go"), "It is down.");
  await chat.close();
  expect(await search("parcels")).toEqual(["bravo", "alpha"]);
  expect(await search("parcels", 1)).toEqual(["bravo"]);
  expect(await search("parcels by sea")).toEqual(["alpha", "bravo"]);
});
