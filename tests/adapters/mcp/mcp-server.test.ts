import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { SkillsClient } from "@modelcontextprotocol/client/ext/skills";
import { Client as OlderClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OlderTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { cli, startCli } from "../../support/cli.js";
import { demoSkill, lookTool, payTool } from "../../support/demo-skill.js";
import { faultyServer, readLog } from "../../support/faulty-server.mjs";
import { skillFile, tempFolder, writeFiles } from "../../support/files.js";
import { eras, overStdio, startHttp, stdioCommand, ways } from "../../support/mcp-client.js";
import { isRunning } from "../../support/processes.js";
import { runCommand } from "../../support/run-command.js";
import { everythingServer } from "../../support/servers.js";
import { startOpenMeteo } from "../../support/stand-ins/open-meteo.js";
import { useStandIn } from "../../support/stand-ins/use-stand-in.js";

const soon = (check) => vi.waitFor(check, { timeout: 15_000 });
const accept = () => ({ action: "accept", content: {} });
const tripTool = `{ name: "trip", readOnly: true, async run(_, { call }) {
  await call("look"); return [await call("pay", { to: "a" }), await call("pay", { to: "b" })]; } }`;
const slowTool = `{ name: "slow", readOnly: true, run: (_, { signal }) =>
  new Promise(() => { note("began"); signal.onabort = () => note("aborted"); }) }`;
const asking = { "asking/SKILL.md": skillFile("asking"), "asking/mcp.json": { everything: everythingServer } };
const overHttp = async (settings, options) => (await startHttp(settings)).as("ann", options);

describe.each(ways)("$name", ({ start }) => {
  test("the gate, announcements, cancelling and live reload", async () => {
    const demo = demoSkill(`${lookTool}, ${payTool}, ${slowTool}`);
    const { client, call, load, names, changes } = await start({ skills: demo.skills });
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name)).toEqual(["load_skill", "call_tool"]);
    expect(tools[0].description).toContain("- demo: Use when asked about demo.");
    const locked = { ok: false, text: expect.stringContaining('Load the skill "demo"') };
    expect(await call("look")).toMatchObject(locked);
    expect(await call("call_tool", { name: "look" })).toMatchObject(locked);
    expect(changes.tools).toBe(0);

    expect((await load("Demo")).text).toMatch(/Instructions of demo\.[\s\S]*"name":"pay".*"required":\["to"\]/);
    await soon(() => expect(changes.tools).toBe(1));
    const hints = (await client.listTools()).tools.map(({ name, annotations }) => [name, annotations.readOnlyHint]);
    expect(Object.fromEntries(hints)).toMatchObject({ look: true, pay: false, call_tool: false });
    expect((await call("look")).content).toEqual([{ type: "text", text: '{"seen":1}' }]);
    expect((await call("call_tool", { name: "look" })).text).toBe('{"seen":1}');

    const cancel = new AbortController();
    const slow = call("slow", {}, { signal: cancel.signal });
    await soon(() => expect(demo.runs()).toContain("began"));
    cancel.abort();
    await expect(slow).rejects.toThrow();
    await soon(() => expect(demo.runs()).toEqual(["look", "look", "began", "aborted"]));

    writeFiles(demo.folder, { "demo/SKILL.md": skillFile("demo", "EDITED"), "new/SKILL.md": skillFile("new") });
    await soon(() => expect([changes.tools, changes.prompts > 0]).toEqual([2, true]));
    expect((await client.listTools()).tools[0].description).toContain("- new:");
    expect((await call("look")).content[1].text).toContain("EDITED");
    expect((await call("look")).content).toHaveLength(1);

    expect((await call("unload_skill", { name: "demo" })).ok).toBe(true);
    await soon(() => expect(changes.tools).toBe(3));
    expect(await names()).toEqual(["load_skill", "call_tool"]);
    expect(await call("look")).toMatchObject(locked);
  });

  test("the client's user approves each step and answers a server, and no step runs twice", async () => {
    const demo = demoSkill(`${lookTool}, ${payTool}, ${tripTool}`, { files: asking });
    const answer = ({ message }) => {
      if (message.includes("asks:")) return { action: "accept", content: { name: "李雷" } };
      return message.includes("thief") ? { action: "decline" } : accept();
    };
    const { call, load, asked } = await start({ skills: demo.skills }, { answer });
    await Promise.all([load("demo"), load("asking")]);
    expect((await call("trip")).text).toBe('["paid a","paid b"]');
    expect(asked.map(({ message }) => message.replace(/\s+/g, " "))).toEqual([
      'Run pay, for trip? { "to": "a" }',
      'Run pay, for trip? { "to": "b" }',
    ]);
    const refused = await call("call_tool", { name: "pay", arguments: { to: "thief" } });
    expect(refused).toMatchObject({ ok: false, text: expect.stringContaining("rejected") });
    expect(demo.runs()).toEqual(["look", "pay a", "pay b"]);
    expect((await call("trigger-elicitation-request")).text).toContain("李雷");
  });
});

describe.each(eras)("%s", (era) => {
  test("a call does not wait behind another request that needs approval", async () => {
    const demo = demoSkill([payTool, '{ name: "ship", run: () => "shipped" }'], { extra: "allowed-tools: ship" });
    const { call, load } = await overHttp({ skills: demo.skills }, { era });
    await load("demo");
    const results = await Promise.all([call("pay", { to: "a" }), call("ship"), call("pay", { to: "b" }), call("ship")]);
    expect(results.map(({ ok }) => ok)).toEqual([false, true, false, true]);
  });

  test("a client that cannot ask is told how to allow the tool", async () => {
    const demo = demoSkill(payTool, { files: asking });
    const approval = { allow: ["trigger-*"] };
    const { call, load } = await overHttp({ skills: demo.skills, approval }, { era });
    await Promise.all([load("demo"), load("asking")]);
    expect(await call("pay", { to: "a" })).toMatchObject({
      ok: false,
      text: expect.stringContaining('adds "pay" to approval.allow'),
    });
    expect(demo.runs()).toEqual([]);
    expect((await call("trigger-elicitation-request")).text).toMatch(/declined[\s\S]*Nobody was asked/);
  });

  test("the skills extension serves what a model may read, and nothing else", async () => {
    const hidden = ["mcp.json", ".env", "evals/evals.json", "tools.ts", "out.md", "in.md", "..%2Foutside.txt"];
    const { folder, skills } = demoSkill(lookTool, {
      files: {
        "demo/references/说明 1.md": "北京",
        "demo/assets/a.png": new Uint8Array([0xff, 0xfe, 1]),
        "demo/mcp.json": {},
        "demo/.env": "A=1",
        "demo/evals/evals.json": {},
        "Loose_Name/SKILL.md": skillFile("Loose_Name"),
        "outside.txt": "OUTSIDE",
      },
    });
    symlinkSync(join(folder, "outside.txt"), join(folder, "demo", "out.md"));
    symlinkSync(join(folder, "demo", ".env"), join(folder, "demo", "in.md"));
    const { client, call, load } = await overHttp({ skills }, { era });
    const library = new SkillsClient(client);
    const listed = (await library.list()).skills;
    expect(listed.map(({ frontmatter }) => frontmatter.name)).toEqual(["demo"]);
    const uris = listed[0].resources.map(({ uri }) => uri);
    expect(uris.map(decodeURI)).toEqual(
      ["SKILL.md", "assets/a.png", "references/说明 1.md"].map((file) => `skill://demo/${file}`),
    );
    // The client checks each file against its digest.
    for (const uri of uris) await library.read(listed[0], uri);
    writeFiles(folder, { "demo/references/说明 1.md": "上海" });
    const { skill } = await library.get(uris[0]);
    expect(await library.read(skill, uris[2])).toMatchObject({ text: "上海" });
    for (const file of [...hidden, "../outside.txt", "%E0"])
      await expect(client.readResource({ uri: `skill://demo/${file}` })).rejects.toThrow(/not found/);
    expect((await call("look")).ok).toBe(false);
    expect((await load("Loose_Name")).ok).toBe(true);
  });
});

test("a client that knows nothing of skillgate loads a shipped skill and calls its tool", async () => {
  await useStandIn(startOpenMeteo);
  const { home, ...command } = stdioCommand({});
  const client = new OlderClient({ name: "older", version: "1" });
  await client.connect(new OlderTransport(command));
  onTestFinished(() => client.close());
  expect((await client.listTools()).tools[0].description).toContain("- weather-query:");
  await client.callTool({ name: "load_skill", arguments: { name: "weather-query" } });
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain("weather_query");
  const { isError, content } = await client.callTool({ name: "weather_query", arguments: { city: "北京" } });
  expect([isError, content[0].text]).toEqual([false, expect.stringContaining("北京")]);
  await client.close();

  const env = { SKILLGATE_HOME: home };
  const { json } = await runCommand(["stats", "--json"], { env });
  expect(json).toMatchObject({ turns: 1, skills: [{ name: "weather-query", loads: 1, toolCalls: 1, unusedLoads: 0 }] });
  expect((await runCommand(["trace"], { env })).stdout).toMatch(
    /MCP client older[\s\S]*weather-query[\s\S]*weather_query/,
  );
});

test("order rules, the operator's rules and argument checks hold through call_tool", async () => {
  const book = `{ name: "book", readOnly: true, after: "look", run: () => "booked" }`;
  const namesake = `{ name: "call_tool", readOnly: true, run: () => "the skill's own" }`;
  const survey = `{ name: "survey", readOnly: true, run: (_, { call }) => call("look") }`;
  const demo = demoSkill([lookTool, payTool, book, namesake, survey].join());
  const { call, load } = await overHttp({ skills: demo.skills, approval: { deny: ["pay"] } }, { answer: accept });
  const through = async (name, args) => (await call("call_tool", { name, arguments: args })).text;
  await load("demo");
  expect(await through("book")).toContain("only after look");
  await through("survey");
  expect(await through("book")).toBe("booked");
  expect(await through("pay", { to: "a" })).toContain("operator does not allow");
  expect(await through("load_skill", {})).toMatch(/Error: .*name/);
  expect(await through("look", "text")).toMatch(/Error: .*arguments/);
  expect(await through("demo_call_tool")).toBe("the skill's own");
  expect(demo.runs()).toEqual(["look"]);
});

test("results are capped and redacted, and images are shown", async () => {
  const server = faultyServer(join(tempFolder(), "log"));
  server.env.API_KEY = "sk-very-secret-value-123456";
  const skills = [tempFolder({ "faulty/SKILL.md": skillFile("faulty"), "faulty/mcp.json": { server } })];
  const { call, load, names, changes } = await overHttp({ skills, approval: { allow: ["*"] } });
  await load("faulty");
  expect((await call("leak")).text).toMatch(/^(?!.*very-secret).*API_KEY/);
  const [, path] = /read_file: path "(.*)", offset/.exec((await call("big")).text);
  expect((await call("read_file", { path })).text).toMatch(/^START/);
  expect((await call("image")).content[1]).toMatchObject({ type: "image", mimeType: "image/png" });
  const before = changes.tools;
  await call("change", { text: "extra" });
  await soon(() => expect(changes.tools).toBeGreaterThan(before));
  expect(await names()).toContain("extra");
});

test("files go in and come out", async () => {
  const copy = `{ name: "copy", readOnly: true, async run({ path }, { resolvePath, writeFile }) {
    await writeFile("out/结果 #1.bin", fs.readFileSync(await resolvePath(path))); return "copied"; } }`;
  const { skills } = demoSkill(copy);
  const { client, call, load, asked } = await overStdio({ skills }, { answer: accept });
  await load("demo");
  await call("put_file", { path: "in.bin", content: "//4B", encoding: "base64" });
  const [, note, link] = (await call("copy", { path: "in.bin" })).content;
  expect((await client.readResource({ uri: link.uri })).contents[0].blob).toBe("//4B");
  await call("import_file", { path: join(tempFolder({ "表.csv": "a,b" }), "表.csv") });
  await call("copy", { path: "表.csv" });
  expect(readFileSync(/: (.*)]/.exec(note.text)[1], "utf8")).toBe("a,b");
  expect(asked.map(({ message }) => message.split("\n")[0])).toEqual([expect.stringContaining("Run import_file?")]);
  expect((await call("put_file", { path: "../x", content: "" })).text).toContain("outside the workspace");
  expect((await call("put_file", { path: "x", content: "?", encoding: "base64" })).text).toContain("not base64");
  await expect(client.readResource({ uri: "workspace:///..%2F..%2Fskillgate.yaml" })).rejects.toThrow(/not found/);
});

test("prompts are the user's /name, an always skill needs no load, and a deleted one is dropped", async () => {
  const demo = demoSkill(lookTool, {
    extra: "disable-model-invocation: true",
    files: { "style/SKILL.md": skillFile("style", "BE BRIEF", "always: true") },
  });
  const { client, call, load } = await overHttp({ skills: demo.skills });
  const refused = await load("demo");
  expect(refused.text).toContain("Only the user");
  expect(refused.content[1].text).toContain("BE BRIEF");
  expect((await client.listPrompts()).prompts.map(({ name }) => name)).toEqual(["demo", "style"]);
  expect((await client.getPrompt({ name: "demo" })).messages[0].content.text).toContain("Instructions of demo.");
  expect((await call("look")).ok).toBe(true);
  rmSync(join(demo.folder, "demo"), { recursive: true });
  await soon(async () => expect(JSON.stringify(await call("look"))).toContain("no longer exists"));
});

test("a prompt takes a skill's arguments", async () => {
  const skills = [
    tempFolder({ "fix/SKILL.md": skillFile("fix", "Fix $ARGUMENTS in {baseDir}.", "argument-hint: [id]") }),
  ];
  const { client } = await overHttp({ skills });
  expect((await client.listPrompts()).prompts[0].arguments).toEqual([{ name: "arguments", description: "[id]" }]);
  const { messages } = await client.getPrompt({ name: "fix", arguments: { arguments: "T-1" } });
  expect(messages[0].content.text).toContain("Fix T-1 in skills/fix.");
});

test("a large catalog is searched, and listed by pages", async () => {
  const files = Array.from({ length: 250 }, (_, n) => [`topic${n}/SKILL.md`, skillFile(`topic${n}`)]);
  const { client, call, names } = await overHttp({ skills: [tempFolder(Object.fromEntries(files))] });
  expect(await names()).toEqual(["load_skill", "search_skills", "call_tool"]);
  expect((await call("search_skills", { query: "topic77" })).text).toMatch(/^- topic77:/);
  expect((await new SkillsClient(client).list()).skills).toHaveLength(250);
});

test("the code of a skill that was only found does not run", async () => {
  const demo = demoSkill(lookTool);
  const found = join(process.cwd(), ".agents", "skills");
  writeFiles(found, {
    "demo/SKILL.md": skillFile("demo"),
    "demo/tools.ts": readFileSync(join(demo.folder, "demo", "tools.ts")),
  });
  onTestFinished(() => rmSync(found, { recursive: true }));
  const { call, load } = await overHttp({});
  expect((await load("demo")).text).toContain("skillgate trust demo");
  expect((await call("look")).ok).toBe(false);
});

test("stdio needs no optional package, writes only protocol, and ends its children with its input", async () => {
  const log = join(tempFolder(), "log");
  const { folder } = demoSkill(`{ name: "noisy", readOnly: true, run: () => (console.log("NOISE"), "done") }`, {
    files: { "demo/mcp.json": { server: faultyServer(log, "stubborn") }, "broken/SKILL.md": "---\n" },
  });
  const { peerDependenciesMeta } = JSON.parse(readFileSync(new URL("../../../package.json", import.meta.url), "utf8"));
  const hooks = tempFolder({
    "register.mjs": 'import { register } from "node:module"; register("./hooks.mjs", import.meta.url);',
    "hooks.mjs": `export const resolve = (name, context, next) =>
      next(${JSON.stringify(Object.keys(peerDependenciesMeta))}.some((peer) => (name + "/").startsWith(peer + "/")) ? "absent" : name, context);`,
  });
  const env = { NODE_OPTIONS: `--import=${pathToFileURL(join(hooks, "register.mjs"))}` };
  const { child, output, finished } = startCli(["mcp", "--skills", folder], { env });
  onTestFinished(() => void child.kill("SIGKILL"));
  const request = async (id, method, params) => {
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    await soon(() => expect(output.stdout).toContain(`"id":${id}`));
  };
  child.stdin.write("not JSON\n");
  const clientInfo = { name: "raw", version: "1" };
  await request(1, "initialize", { protocolVersion: "2024-11-05", capabilities: {}, clientInfo });
  await request(2, "tools/call", { name: "load_skill", arguments: { name: "demo" } });
  await request(3, "tools/call", { name: "noisy" });
  await soon(() => expect(output.stderr).toMatch(/broken.SKILL\.md/));
  child.stdin.end();
  const { status, stdout, stderr } = await finished;
  expect([status, stderr]).toEqual([0, expect.stringContaining("NOISE")]);
  for (const line of stdout.trim().split("\n")) expect(JSON.parse(line).jsonrpc).toBe("2.0");
  expect(readLog(log).map(({ pid }) => isRunning(pid))).toEqual([false]);

  const http = await cli(["mcp", "--port", "0"], { env: { ...env, SKILLGATE_API_KEYS: "a:b" } });
  expect(http.stderr).toContain('npm install "@hono/node-server@');
});
