import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { MemorySaver } from "@langchain/langgraph";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { call } from "skillgate/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Secrets } from "../../src/telemetry/secrets.js";
import { adapters, load } from "../support/adapters.js";
import { faultyServer, readLog, startFaultyHttp } from "../support/faulty-server.mjs";
import { repository, skillFile, tempFolder, writeFiles } from "../support/files.js";
import { isRunning } from "../support/processes.js";
import { startEverything } from "../support/servers.js";
import { serveHttp } from "../support/stand-ins/serve-http.js";

const isWindows = process.platform === "win32";
const skillWith = (server) =>
  tempFolder({ "demo/SKILL.md": skillFile("demo"), "demo/mcp.json": { server }, "fine/SKILL.md": skillFile("fine") });
const result = (ok, text) => ({ ok, result: expect.stringContaining(text) });
const together = (...calls) => ({ calls: calls.map(([name, text]) => ({ name, args: { text } })) });
const starts = (events) => events().filter(({ event }) => event === "start");
const calls = (events, name) => events().filter(({ tool }) => tool === name);
// An orphan that has ended stays a zombie where nothing reaps it, as in many containers.
const isZombie = (pid) => existsSync(`/proc/${pid}`) && /\) Z/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
const alive = (events) => starts(events).map(({ pid }) => isRunning(pid) && !isZombie(pid));
const expectAlive = (events, expected) => vi.waitFor(() => expect(alive(events)).toEqual(expected), 15_000);

function stdio(...flags) {
  const log = join(tempFolder(), "log");
  return { server: faultyServer(log, ...flags), events: () => readLog(log) };
}

async function http(...flags) {
  const remote = await startFaultyHttp(...flags);
  onTestFinished(remote.close);
  return { ...remote, server: { url: remote.url }, events: () => remote.events };
}

/** A launcher, a shell and a server that ignores both the end of its input and SIGTERM, as npx would stack them. */
function stubbornTree(...flags) {
  const { server, events } = stdio("stubborn", ...flags);
  const line = `${[server.command, ...server.args].map((word) => `"${word}"`).join(" ")} && exit`;
  const launcher = `child_process.spawn(${JSON.stringify(line)}, { shell: true, stdio: "inherit" })`;
  return { server: { ...server, args: ["-e", launcher] }, events };
}

function stubEnv(values) {
  for (const [name, value] of Object.entries(values)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"));

const opener = (start) => (server, options) =>
  start({ skills: [skillWith(server)], approval: { allow: ["*"] }, ...options });

describe.each(adapters)("$name", ({ start }) => {
  const open = opener(start);

  test("a server that exits at start fails only its own load, and the next load tries again", async () => {
    const { server } = stdio();
    const folder = tempFolder({ "main.mjs": "console.error('bad licence'); process.exit(3)" });
    const chat = await open({ ...server, args: [join(folder, "main.mjs")] });
    const first = await chat.say("hi", load("demo"), load("fine"), "ok");
    expect(first.toolCalls).toMatchObject([result(false, "bad licence"), { ok: true }]);
    const [script] = server.args;
    const mended = `process.argv[1] = ${JSON.stringify(script)}; await import("${pathToFileURL(script)}")`;
    writeFiles(folder, { "main.mjs": mended });
    const second = await chat.say("hi", load("demo"), call("echo", { text: "a" }), "ok");
    expect(second.toolCalls[1]).toMatchObject(result(true, "echo a"));
  });

  describe.each(Object.entries({ stdio, http }))("over %s", (_name, serve) => {
    test("after a death mid-call, reads are repeated on one new connection and a write is not", async () => {
      const { server, events } = await serve();
      const chat = await open(server);
      const reads = together(["echo", "a"], ["echo", "b"], ["echo", "c"]);
      const turn = await chat.say("/demo", call("die", {}), reads, call("read_die_once", { text: "d" }), "ok");
      expect(turn.toolCalls).toMatchObject([
        result(false, "outcome is unknown"),
        ...["echo a", "echo b", "echo c", "read d"].map((text) => result(true, text)),
      ]);
      expect(calls(events, "die")).toHaveLength(1);
      expect(starts(events)).toHaveLength(3);

      expect((await chat.say("hi", call("read_die", {}), "ok")).toolCalls).toMatchObject([{ ok: false }]);
      expect(calls(events, "read_die")).toHaveLength(2);
    });

    test("every page is listed, bad schemas lose no other tool, and a change is in the next step", async () => {
      const chat = await open((await serve("bad-schema")).server);
      const steps = ["leak_file", "no_type", "bad_ref", "change", "added"].map((name) => call(name, {}));
      const turn = await chat.say("/demo", ...steps, "ok");
      expect(turn.toolCalls.map(({ ok }) => ok)).toEqual([true, true, true, true, true]);
    });
  });

  test("an expired session is replaced once, writes run once, and close ends the session", async () => {
    const { server, events, expireSessions, sessions } = await http();
    const chat = await open(server);
    await chat.say("/demo", "ok");
    expireSessions();
    const turn = await chat.say("hi", together(["write", "a"], ["write", "b"], ["write", "c"]), "ok");
    expect(turn.toolCalls.map(({ result }) => result)).toEqual(["wrote a", "wrote b", "wrote c"]);
    expect([calls(events, "write").length, starts(events).length, sessions.size]).toEqual([3, 2, 1]);
    await chat.close();
    expect(sessions.size).toBe(0);
  });

  test("a call that hangs times out as outcome unknown, and the server goes on serving", async () => {
    const { server, events } = await http();
    const chat = await open({ ...server, toolSettings: { hang: { timeoutSeconds: 0.3 } } });
    const turn = await chat.say("/demo", call("hang", {}), call("echo", { text: "a" }), "ok");
    expect(turn.toolCalls).toMatchObject([result(false, "outcome is unknown"), result(true, "echo a")]);
    expect(starts(events)).toHaveLength(1);
  });

  test("a server that speaks only protocol 2026-07-28", async () => {
    const { server, events } = stdio("modern");
    const turn = await (await open(server)).say("/demo", call("change", {}), call("added", { text: "a" }), "ok");
    expect(turn.toolCalls[1]).toMatchObject(result(true, "echo a"));
    expect(alive(events)).toEqual([false, true]);
  });

  test("an argument that the schema marks is also sent as a header, and a structured result is shown", async () => {
    const headers = [];
    const properties = { region: { type: "string", "x-mcp-header": "Region" } };
    const handler = createMcpHandler(() => {
      const server = new Server({ name: "regional", version: "1.0.0" }, { capabilities: { tools: {} } });
      server.setRequestHandler("tools/list", () => ({
        tools: [{ name: "look", inputSchema: { type: "object", properties } }],
      }));
      server.setRequestHandler("tools/call", ({ params }) => ({ content: [], structuredContent: params.arguments }));
      return server;
    });
    const remote = await serveHttp((request) => {
      headers.push(request.headers.get("mcp-param-region"));
      return handler.fetch(request);
    });
    onTestFinished(remote.close);
    const turn = await (await open({ url: remote.origin })).say("/demo", call("look", { region: "north" }), "ok");
    expect(turn.toolCalls).toMatchObject([{ ok: true, result: '{"region":"north"}' }]);
    expect(headers).toContain("north");
  });

  test("streamable HTTP falls back to SSE", async () => {
    const chat = await open({ type: "http", url: await startEverything("sse") });
    const turn = await chat.say("/demo", call("echo", { message: "a" }), "ok");
    expect(turn.toolCalls).toMatchObject([result(true, "Echo: a")]);
  });

  test("a 1 MB result shows both ends and can be read on; an image is saved", async () => {
    const home = tempFolder();
    const chat = await open((await http()).server, { home });
    const [big, image] = (await chat.say("/demo", call("big", {}), call("image", {}), "ok")).toolCalls;
    expect(big.result).toMatch(/^START.*Capped.*END$/s);
    expect(big.result.length).toBeLessThan(20_000);
    expect(image.result).toMatch(/image\/png.*saved in the workspace/);
    expect(filesIn(home).some((file) => file.startsWith("\x89PNG"))).toBe(true);
    const [, path] = /path "(.+?)"/.exec(big.result);
    const rest = await chat.say("hi", call("read_file", { path, offset: 1_048_000 }), "ok");
    expect(rest.toolCalls).toMatchObject([result(true, "END")]);
  });

  test("keys that a server echoes appear nowhere, and it inherits no others", async () => {
    stubEnv({
      ODD: "hush-odd/+value",
      OTHER_API_KEY: "not-for-servers",
      UNRELATED: "not-for-servers",
      HTTPS_PROXY: "http://me:not-for-servers@127.0.0.1:9",
      UV_DEFAULT_INDEX: "http://127.0.0.1:9/simple",
    });
    const folder = tempFolder();
    const local = stdio("leaky", folder, "--token", "hushflag", "--id=hush1a2b3c4d5e", "${ODD}").server;
    Object.assign(local.env, {
      DSN: "mysql://root:hushword@127.0.0.1/shop",
      THING: "hush-9f8e7d6c",
      MODE: "production",
    });
    const url = `${(await http("leaky")).url.replace("//", "//me:hush%40pw@")}/hush0a1b2c3d4e?ak=hush5a6b7c&x=\${ODD}`;
    const seen = [];
    for (const server of [local, { url, headers: { "X-Thing": "hush-header-1" } }]) {
      const [home, checkpointer, events] = [tempFolder(), new MemorySaver(), []];
      const chat = await open(server, { home, checkpointer, onEvent: (event) => events.push(event) });
      const turn = await chat.say("/demo", ...["leak", "leak_error", "leak_file"].map((name) => call(name, {})), "ok");
      expect(turn.toolCalls).toMatchObject([result(true, "[redacted]"), result(false, "[redacted]"), { ok: true }]);
      const stored = [];
      for await (const tuple of checkpointer.list({})) stored.push(tuple);
      const everything = JSON.stringify([turn, events, stored, filesIn(home)]);
      expect(everything).not.toMatch(new RegExp(`hush|not-for-servers|${btoa("me:hush@pw")}`));
      seen.push(JSON.parse(turn.toolCalls[0].result));
    }
    expect(seen[0].args).toContain(folder);
    expect(seen[0].env).toMatchObject({ MODE: "production", UV_DEFAULT_INDEX: "http://127.0.0.1:9/simple" });
    expect(seen[1].headers.authorization).toBe("Basic [redacted]");
  });

  test("an edit of mcp.json ends the old server", async () => {
    const { server, events } = stdio();
    const skills = skillWith(server);
    const chat = await start({ skills: [skills] });
    await chat.say("/demo", "ok");
    writeFiles(skills, { "demo/mcp.json": { server: { ...server, args: [...server.args, "edited"] } } });
    await chat.say("hi", "ok");
    await expectAlive(events, [false, true]);
  });
});

// These tests mostly wait, so each runs through all adapters at the same time.
describe("waiting for a server", () => {
  const withEveryAdapter = (run) => Promise.all(adapters.map(({ start }) => run(opener(start))));

  test("a silent server times out, shows its standard error, and is ended", () =>
    withEveryAdapter(async (open) => {
      const args = ["-e", "console.error('pid', process.pid); setInterval(() => {}, 1000)"];
      const chat = await open({ command: process.execPath, args, connectTimeoutSeconds: 2 });
      const [{ result: text }] = (await chat.say("hi", load("demo"), "ok")).toolCalls;
      expect(text).toMatch(/timed out.*standard error: pid \d+/);
      expect(isRunning(Number(/pid (\d+)/.exec(text)[1]))).toBe(false);
    }));

  test.each(["mcp", "sse", "list"])("the deadline covers a silent %s", (path) =>
    withEveryAdapter(async (open) => {
      const silent = await serveHttp(() => new Promise(() => undefined));
      onTestFinished(silent.close);
      const url = path === "list" ? (await http("no-list")).url : `${silent.origin}/${path}`;
      const turn = await (await open({ url, connectTimeoutSeconds: 0.5 })).say("hi", load("demo"), "ok");
      expect(turn.toolCalls).toMatchObject([result(false, "timed out")]);
    }),
  );

  test("an idle tree is ended, stays so through steps, and starts again for a call", () =>
    withEveryAdapter(async (open) => {
      const { server, events } = stubbornTree();
      const chat = await open(server, { idleSeconds: 0.5 });
      await chat.say("/demo", "ok");
      await expectAlive(events, [false]);
      await chat.say("hi", "ok");
      expect(starts(events)).toHaveLength(1);
      expect((await chat.say("hi", call("write", { text: "a" }), "ok")).toolCalls).toMatchObject([{ ok: true }]);
      await chat.close();
      expect(alive(events)).toEqual([false, false]);
    }));
});

test.skipIf(isWindows).concurrent.for(["nothing", "process.exit", "SIGINT", "SIGTERM", "SIGKILL"])(
  "a host that never calls close() and is ended by %s leaves no process",
  async (ending, { onTestFinished }) => {
    const { server, events } = stubbornTree();
    const last = { nothing: "", "process.exit": "process.exit()" }[ending];
    const program = `
      import { scenario } from "${pathToFileURL(join(repository, "dist", "testing", "index.js"))}";
      await (await scenario({ skills: [${JSON.stringify(skillWith(server))}] })).say("/demo", "ok");
      ${last ?? `process.kill(process.pid, "${ending}"); setInterval(() => {}, 1000)`}`;
    const env = { ...process.env, TMPDIR: process.env.TEST_ROOT };
    const host = spawn(process.execPath, ["--input-type=module", "-e", program], { env, stdio: "inherit" });
    onTestFinished(() => void host.kill("SIGKILL"));
    expect(await once(host, "exit")).toEqual(last === undefined ? [null, ending] : [0, null]);
    await expectAlive(events, [false]);
  },
);

test("ordinary settings and arguments are not taken for secrets", () => {
  const secrets = new Secrets();
  const args = [
    "-y",
    "mcp-server-sqlite3",
    "@scope/tool@1.2.3",
    "/data/reports-2026",
    "C:\\Users\\me",
    "report-2026.xlsx",
  ];
  const settings = [
    "Asia/Shanghai",
    "us-east-1",
    "employees",
    "127.0.0.1:5432",
    "db.example.com",
    "/srv/data2",
    "北京市朝阳区望京街道",
  ];
  secrets.addArguments([...args, "postgres://postgres:postgres@localhost/sales_2026_data"]);
  for (const value of settings) secrets.addSetting("ANY", value);
  secrets.addSetting("EMBEDDING_MODEL", "text-embedding-3-small");
  const text = [...args, ...settings, "text-embedding-3-small", "postgres", "sales_2026_data"].join(" ");
  expect(secrets.redact(text)).toBe(text);
});
