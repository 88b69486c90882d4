import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, renameSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { tool } from "@langchain/core/tools";
import { call, scriptedModel } from "skillgate/testing";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { isChatter, reachOf, withCompanions } from "../../src/workspace/sandbox/hosts.js";
import { isPublicAddress } from "../../src/workspace/sandbox/proxy.js";
import { runCommand, sandboxStatus, tryPython } from "../../src/workspace/sandbox/sandbox.js";
import { seatbeltArguments } from "../../src/workspace/sandbox/seatbelt.js";
import { Servers } from "../../src/workspace/sandbox/servers.js";
import { adapters } from "../support/adapters.js";
import { demoSkill } from "../support/demo-skill.js";
import { startEndpoint } from "../support/endpoint.js";
import { tempFolder } from "../support/files.js";
import { overStdio } from "../support/mcp-client.js";
import { lacks } from "../support/programs.js";
import { runCommand as runCli } from "../support/run-command.js";

const noSandbox = process.platform !== "linux" || lacks("A sandbox", (await sandboxStatus()).ok);
const noGrants = { fromOperator: [], fromPerson: [], isPersonRemote: false, declined: [] };
const skills = () => demoSkill([], { files: { "demo/scripts/a.sh": "echo from the skill" } }).skills;
const sh = (command) => call("run_command", { command });
const get = (host, options = "") => `curl -sS --noproxy '' ${options} http://${host}/`;
const serve = (port) =>
  `node -e 'http.createServer((_, r) => r.end(fs.readFileSync("skills/demo/scripts/a.sh"))).listen(${port})' &`;
const command = (text, options) => ({
  ...{ text, workspace: tempFolder(), skills: [], privatePaths: [], network: false, hosts: noGrants, env: {} },
  ...{ timeoutSeconds: 20, memoryMegabytes: 2048, signal: new AbortController().signal, ...options },
});
afterEach(() => vi.unstubAllEnvs());

async function site() {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    response.end("greeting");
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { requests, host: `127.0.0.1:${server.address().port}` };
}

describe("the rules", () => {
  test.each([
    ...["127.0.0.1", "::1", "0.0.0.0", "10.1.2.3", "172.31.0.1", "192.168.0.9", "100.64.0.1", "169.254.1.1"],
    ...["fe80::1", "fd12::1", "::ffff:10.0.0.1", "64:ff9b::a00:1"],
  ])("%s is not public", (address) => expect(isPublicAddress(address)).toBe(false));

  test("other addresses are", () => expect(["198.51.100.7", "2001:db8::1"].every(isPublicAddress)).toBe(true));

  test.each([
    ["a.test", { fromOperator: ["*"] }, "public"],
    ["a.test:22", { fromOperator: ["*"] }, undefined],
    ["b.a.test", { fromOperator: ["*.a.test"] }, "public"],
    ["ba.test", { fromOperator: ["*.a.test"] }, undefined],
    ["a.test", { fromOperator: ["A.test:443"] }, "any"],
    ["files.pythonhosted.org", { fromOperator: ["pypi.org"] }, "any"],
    ["a.test", { fromPerson: ["a.test"] }, "private"],
    ["a.test", { fromPerson: ["*"] }, undefined],
    ["a.test", { fromPerson: ["a.test"], isPersonRemote: true }, "public"],
    ["pypi.org", { fromPerson: ["pypi.org"], isPersonRemote: true }, "any"],
  ])("%s with %j reaches %s", (host, grants, reach) => expect(reachOf(host, { ...noGrants, ...grants })).toBe(reach));

  test("hosts that go together are asked for together", () =>
    expect(withCompanions(["pypi.org", "a.test"])).toEqual(["pypi.org", "files.pythonhosted.org", "a.test"]));

  test("a host that people use too is chatter only from Chromium", () =>
    expect([isChatter("www.google.com", "HeadlessChrome/140"), isChatter("www.google.com", "curl/8")]).toEqual([
      true,
      false,
    ]));

  test("Seatbelt opens the proxy's port alone, and what macOS programs need to start", () => {
    const [, profile] = seatbeltArguments(
      command("", { proxyPort: 4321 }),
      { rules: [], links: new Map() },
      "/scratch",
    );
    expect(profile.match(/\(allow network.*/g)).toEqual(['(allow network-outbound (remote ip "localhost:4321"))']);
    for (const part of ["com.apple.bsd.dirhelper", "ipc-posix-shm", "/Library/Preferences"])
      expect(profile).toContain(part);
  });
});

describe.skipIf(noSandbox).each(adapters)("hosts, through $name", ({ start }) => {
  test("a command is stopped for a host, and runs again once that is allowed for the turn", async () => {
    const { host, requests } = await site();
    const chat = await start({ skills: skills() });
    const { waiting } = await chat.say("/demo", sh(`${get(host, "-f")} || sleep 600`));
    expect(waiting.actionRequests).toMatchObject([{ kind: "host", permissions: [`host ${host}`] }]);
    expect([waiting.actionRequests[0].description, requests]).toEqual([expect.stringContaining("run again"), []]);
    const { toolCalls } = await chat.decide([{ type: "approve" }], sh(get(host, "--proxytunnel")), "ok");
    expect(toolCalls.map(({ result }) => result)).toEqual(["greeting", "greeting"]);

    expect((await chat.say("again", sh(get(host)))).waiting).toBeDefined();
    await chat.decide([{ type: "approve", remember: "thread" }], "ok");
    expect((await chat.say("again", sh(get(host)), "ok")).toolCalls).toMatchObject([{ result: "greeting" }]);
  });

  test("after a no, the model gets the output, and nobody is asked again in that turn", async () => {
    const { host, requests } = await site();
    const chat = await start({ skills: skills() });
    await chat.say("/demo", sh(`echo ran | tee -a log; ${get(host)}`));
    const { toolCalls } = await chat.decide([{ type: "reject" }], sh(`${get(host)} >/dev/null; cat log`), "ok");
    expect(toolCalls[0]).toMatchObject({ ok: false, result: expect.stringMatching(/not run again.*\nran\n/s) });
    expect([toolCalls[1].result, requests]).toEqual([`It could not reach ${host}: the user has said no.\nran`, []]);
  });

  test("a server lasts through a command that runs npm", async () => {
    const chat = await start({ skills: skills() });
    const { toolCalls } = await chat.say("/demo", sh(serve(8123)), sh("command -v npm; curl -sS localhost:8123"), "ok");
    expect(toolCalls.at(-1).result).toContain("echo from the skill");
  });

  test("a sub-agent shares its parent's turn: the allowed hosts, and the servers, which end with it", async () => {
    const { host } = await site();
    const chat = await start({ skills: skills(), subagents: { enabled: true } });
    await chat.say("/demo", call("delegate", { task: "Serve", skills: ["demo"] }), sh(serve(8123)), sh(get(host)));
    const local = sh("curl -sS localhost:8123");
    const { toolCalls } = await chat.decide([{ type: "approve" }], "Serving", local, sh(get(host)), "ok");
    expect(toolCalls.map(({ result }) => result)).toEqual(["Serving", "echo from the skill", "greeting"]);
    expect((await chat.say("again", local, "ok")).toolCalls).toMatchObject([{ ok: false }]);
  });

  test("a server lasts through a pause, with its skill's files, and ends with the turn", async () => {
    const { host } = await site();
    const chat = await start({ skills: skills() });
    await chat.say("/demo", sh(serve(8123)), sh(get(host)));
    const { toolCalls } = await chat.decide([{ type: "approve" }], sh("curl -sS localhost:8123"), "ok");
    expect(toolCalls.at(-1).result).toBe("echo from the skill");
    expect((await chat.say("again", sh("curl -sS localhost:8123"), "ok")).toolCalls).toMatchObject([{ ok: false }]);
  });
});

describe.skipIf(noSandbox)("the proxy", () => {
  const run = async (text, settings) =>
    (await (await adapters[0].start({ skills: skills(), ...settings })).say("/demo", sh(text), "ok")).toolCalls[0]
      .result;

  test("the operator's hosts need no question, and a wildcard leaves out loopback", async () => {
    const { host, requests } = await site();
    expect(await run(get(host), { skillSettings: { demo: { hosts: [host] } } })).toBe("greeting");
    const [, port] = host.split(":");
    const hosts = [`*.localhost:${port}`, `*.0.0.1:${port}`];
    expect(await run(`${get(host)}; ${get(`a.localhost:${port}`)}`, { sandbox: { hosts } })).toContain(
      `It could not reach ${host}, a.localhost:${port}: only the operator`,
    );
    expect(requests).toHaveLength(1);
  });

  test("the operator's own proxy is used, and chatter neither gets out nor asks", async () => {
    const { host, requests } = await site();
    vi.stubEnv("HTTP_PROXY", `http://${host}`);
    const text = `${get("update.googleapis.com")} >/dev/null; ${get("a.test")}`;
    expect(await run(text, { sandbox: { hosts: ["a.test"] } })).toBe("greeting");
    expect(requests).toEqual(["http://a.test/"]);
  });

  test("the whole network comes with the operator's certificates and proxy", async () => {
    vi.stubEnv("NODE_EXTRA_CA_CERTS", join(tempFolder({ "ca.pem": "ours " }), "ca.pem"));
    vi.stubEnv("HTTPS_PROXY", "http://127.0.0.1:9");
    const text = 'cat "$NODE_EXTRA_CA_CERTS"; echo $https_proxy';
    expect((await runCommand(command(text, { network: true }), new Servers())).output).toBe(
      "ours http://127.0.0.1:9\n",
    );
  });
});

test.skipIf(noSandbox)("`call --yes` does not allow a host, and --allow-host does", async () => {
  const { host } = await site();
  const args = ["call", "demo", "run_command", JSON.stringify({ command: get(host) }), "--skills", skills()[0]];
  const options = { env: { SKILLGATE_HOME: tempFolder() } };
  expect(await runCli([...args, "--yes"], options)).toMatchObject({ status: 3, stderr: expect.stringContaining(host) });
  expect(await runCli([...args, "--allow-host", host], options)).toMatchObject({ status: 0, stdout: "greeting\n" });
});

test.skipIf(noSandbox)("`run --yes` approves a host only once it has been shown", async () => {
  const { host } = await site();
  const endpoint = await startEndpoint([sh(get(host)), "done"]);
  onTestFinished(() => endpoint.close());
  const env = { ...endpoint.env, SKILLGATE_SKILLS: skills()[0], SKILLGATE_HOME: tempFolder() };
  const run = (...args) => runCli(["run", ...args, "--thread", "t", "--yes", "--json"], { env });
  expect(await run("/demo")).toMatchObject({ status: 3, json: { waiting: { actionRequests: [{ kind: "host" }] } } });
  expect((await run()).json).toMatchObject({ answer: "done", toolCalls: [{ ok: true }] });
});

test.skipIf(noSandbox)("an MCP client's calls share their servers and their answers", async () => {
  const { host } = await site();
  const ask = vi.fn(() => ({ action: "accept", content: {} }));
  const client = await overStdio({ skills: skills() }, { answer: ask });
  await client.load("demo");
  const run = async (command) => (await client.call("run_command", { command })).text;
  await run(serve(8123));
  const texts = [await run(get(host)), await run(get(host)), await run("curl -sS localhost:8123")];
  expect([texts, ask.mock.calls.length]).toEqual([["greeting", "greeting", "echo from the skill"], 1]);
});

test.skipIf(noSandbox)("doctor's trial fails where Python does not start", async () => {
  const folder = tempFolder({ "bin/python3": "#!/bin/sh\necho no ssl; exit 1" });
  chmodSync(join(folder, "bin/python3"), 0o755);
  vi.stubEnv("PATH", `${folder}/bin:${process.env.PATH}`);
  expect(await tryPython()).toBe("no ssl");
});

describe.skipIf(noSandbox)("servers", () => {
  const listen = (port) => `node -e 'http.createServer((_, r) => r.end("up")).listen(${port})' &`;
  function turn() {
    const [servers, workspace] = [new Servers(), tempFolder()];
    onTestFinished(() => servers.close());
    const run = async (text, options) => (await runCommand(command(text, { workspace, ...options }), servers)).output;
    return { servers, run, isUp: async (port, options) => (await run(`curl -s localhost:${port}`, options)) === "up" };
  }

  test("are stopped between commands, closed to other turns, and gone after a close", async () => {
    const { servers, run, isUp } = turn();
    expect(await run(`${listen(8123)} echo started`)).toBe("started\n");
    const childOf = (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim();
    const server = childOf(childOf(servers.pids[0]));
    expect([await isUp(8123), await turn().isUp(8123)]).toEqual([true, false]);
    expect(readFileSync(`/proc/${server}/status`, "utf8")).toContain("T (stopped)");
    await servers.close();
    expect(existsSync(`/proc/${server}`)).toBe(false);
  });

  test("do not keep a variable that is no longer granted", async () => {
    const { run, isUp } = turn();
    const env = { TOKEN: "abc" };
    await run(listen(8123), { env });
    expect([await isUp(8123, { env }), await isUp(8123)]).toEqual([true, false]);
  });

  test("do not outlast a mount that hid a file from them", async () => {
    const { run, isUp } = turn();
    const workspace = tempFolder({ ".env": "old", saved: "new" });
    const options = { workspace, mounts: [{ path: join(workspace, ".env"), access: "none" }] };
    await run(listen(8123), options);
    expect(await isUp(8123, options)).toBe(true);
    renameSync(join(workspace, "saved"), join(workspace, ".env"));
    expect(await isUp(8123, options)).toBe(false);
  });

  test("are not kept when the script that read their output has left them behind", async () => {
    const { run, servers } = turn();
    await run("(sleep 600 &) | true");
    expect(servers.pids).toEqual([]);
  });

  test("end when the turn is cancelled", async () => {
    const cancel = new AbortController();
    const stop = { name: "stop", description: "Cancels.", schema: { type: "object" } };
    const tools = [tool(() => cancel.abort(), stop)];
    const close = vi.spyOn(Servers.prototype, "close");
    const model = scriptedModel([sh(listen(8123)), call("stop")]);
    const agent = await adapters[0].create({ skills: skills(), model, tools });
    await expect(agent.invoke({ messages: "/demo" }, { signal: cancel.signal })).rejects.toThrow();
    await vi.waitFor(() => expect(close.mock.contexts.map(({ pids }) => pids)).toEqual([[]]));
  });

  test("are four at most, and `pkill` ends them", async () => {
    const { run, isUp } = turn();
    for (const port of [8121, 8122, 8123, 8124, 8125]) await run(listen(port));
    expect([await isUp(8121), await isUp(8122)]).toEqual([false, true]);
    await run("pkill -x no-such-program");
    expect(await isUp(8125)).toBe(false);
  });
});
