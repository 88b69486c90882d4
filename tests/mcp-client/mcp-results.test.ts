import { createHash } from "node:crypto";
import { join } from "node:path";
import { Command, MemorySaver } from "@langchain/langgraph";
import { call, scriptedModel } from "skillgate/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { fingerprintOf } from "../../src/util/fingerprint.js";
import { adapters } from "../support/adapters.js";
import { skillFile, tempFolder } from "../support/files.js";
import { notesServer } from "../support/notes-server.mjs";
import { serveHttp } from "../support/stand-ins/serve-http.js";

const [{ start, create }] = adapters;
const skillWith = (server) => tempFolder({ "demo/SKILL.md": skillFile("demo"), "demo/mcp.json": { server } });
const open = (server, options) => start({ skills: [skillWith(server)], approval: { allow: ["*"] }, ...options });
const text = (value, more) => ({ type: "text", text: value, ...more });
const give = (result) => call("give", { result });

test("structured data reaches the model, unless the text repeats it", async () => {
  const rows = { rows: [{ id: 1 }, { id: 2 }] };
  const json = JSON.stringify(rows);
  const cases = [
    [["Found 2."], rows, `Found 2.\n${json}`],
    [[], rows, json],
    [["Created 10 items."], { id: 1 }, 'Created 10 items.\n{"id":1}'],
    [['{"b": 2, "a": 1}'], { a: 1, b: 2 }],
    [[`Rows: ${JSON.stringify(rows, null, 2)}`], rows],
    [["plain"], { result: "plain" }],
    [['{"id":1}', '{"id":2}'], rows],
  ];
  const steps = cases.map(([texts, structuredContent]) =>
    give({ content: texts.map((each) => text(each)), structuredContent }),
  );
  const failure = give({ content: [text("Failed.")], structuredContent: { line: 121 }, isError: true });
  const turn = await (await open(notesServer)).say("/demo", ...steps, failure, "ok");
  expect(turn.toolCalls.map(({ result }) => result)).toEqual([
    ...cases.map(([texts, , expected]) => expected ?? texts.join("\n")),
    'Error: Failed.\n{"line":121}',
  ]);
});

test("links are read from the server: a short one in place, a long one as a file", async () => {
  const chat = await open(notesServer);
  const content = ["short", "long", "gone"].map((name) => ({ type: "resource_link", name, uri: `notes://${name}` }));
  const [{ ok, result }] = (await chat.say("/demo", give({ content }), "ok")).toolCalls;
  expect(ok).toBe(true);
  expect(result).toContain("Link: short <notes://short>\nSHORT NOTE");
  expect(result).toMatch(/notes:\/\/gone> \(The server could not read it: .*No such thing/);
  const [path] = result.match(/[\w./-]+\.txt/);
  expect((await chat.say("more", call("read_file", { path }), "ok")).toolCalls[0].result).toContain("LONG NOTE");
});

test("a server's instructions and restrictions count", async () => {
  const events = [];
  const chat = await open(notesServer, { onEvent: (event) => events.push(event) });
  const content = [text("Done."), text("Your code is 4417", { annotations: { audience: ["user"] } })];
  const turn = await chat.say("/demo", give({ content }), call("app_button"), "ok");
  expect(JSON.stringify(turn.modelCalls[0])).toContain("Never swap a note on a Sunday.");
  expect(turn.toolCalls.map(({ ok }) => ok)).toEqual([true, false]);
  expect(turn.toolCalls[0].result).not.toContain("4417");
  expect(events).toContainEqual(expect.objectContaining({ type: "notice", message: "server: Your code is 4417" }));
});

test("progress is shown, and keeps a call alive up to the ceiling", async () => {
  const events = [];
  const options = { toolProgressSeconds: 2, onEvent: (event) => events.push(event) };
  const chat = await open({ ...notesServer, timeoutSeconds: 0.6 }, options);
  const turn = await chat.say("/demo", call("work", { steps: 14 }), call("work", { steps: 1000 }), "ok");
  expect(turn.toolCalls.map(({ result }) => result)).toEqual([
    "copied",
    expect.stringContaining("toolProgressSeconds"),
  ]);
  expect(events.find(({ type }) => type === "tool_progress")).toMatchObject({
    progress: 1,
    total: 14,
    message: "Copying",
  });
});

const thread = { configurable: { thread_id: "t" } };
const ask = { messages: [{ role: "user", content: "/demo" }] };
const approve = new Command({ resume: { decisions: [{ type: "approve" }] } });

test("a tool whose server wants a person asks despite every rule, and keeps its id when a key is rotated", async () => {
  onTestFinished(() => vi.unstubAllEnvs());
  const skills = [skillWith({ ...notesServer, env: { API_KEY: "${NOTES_KEY}" } })];
  const options = { skills, checkpointer: new MemorySaver(), approval: { allow: ["*"] } };
  vi.stubEnv("NOTES_KEY", "first-key-123456");
  const paused = await (await create({ ...options, model: scriptedModel([call("consent")]) })).invoke(ask, thread);
  expect(paused.__interrupt__).toHaveLength(1);
  vi.stubEnv("NOTES_KEY", "second-key-123456");
  const agent = await create({ ...options, model: scriptedModel(["ok"]) });
  const ownersNow = async () => (await agent.getState(thread)).values.toolOwners;
  const before = await ownersNow();
  expect((await agent.invoke(approve, thread)).messages.at(-2).text).toBe("given");
  expect(await ownersNow()).toEqual(before);
});

test("a tool keeps the name under which release 0.1.0 bound it", async () => {
  const skills = skillWith(notesServer);
  const address = { kind: "stdio", ...notesServer, env: {}, cwd: join(skills, "demo") };
  const owner = createHash("sha256")
    .update(`${fingerprintOf(JSON.stringify(address))}:swap`)
    .digest("base64url")
    .slice(0, 8);
  const model = scriptedModel([call("server_swap"), "ok"]);
  const agent = await create({ skills: [skills], model, checkpointer: new MemorySaver() });
  await agent.updateState(
    thread,
    { loadedSkills: ["demo"], boundTools: ["server_swap"], toolOwners: [owner] },
    "skills",
  );
  await agent.invoke(ask, thread);
  expect((await agent.invoke(approve, thread)).messages.at(-2).text).toBe("empty");
});

test("a server that agrees to a protocol version and then refuses it is offered an older one", async () => {
  const remote = await serveHttp(async (request) => {
    if (request.method !== "POST") return new Response(null, { status: 405 });
    const { id, method, params } = await request.json();
    const answer = (result) => Response.json({ jsonrpc: "2.0", id, result });
    if (method === "server/discover") return new Response("Internal server error", { status: 500 });
    if (method === "initialize") {
      const serverInfo = { name: "two-minded", version: "1" };
      return answer({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo });
    }
    const version = request.headers.get("mcp-protocol-version");
    if (version > "2025-03-26") {
      const error = { code: -32000, message: "Bad Request: Unsupported protocol version" };
      return Response.json({ jsonrpc: "2.0", id: null, error }, { status: 400 });
    }
    if (id === undefined) return new Response(null, { status: 202 });
    return answer(method === "tools/list" ? { tools: [{ name: "version" }] } : { content: [text(version)] });
  });
  onTestFinished(remote.close);
  const turn = await (await open({ url: `${remote.origin}/mcp` })).say("/demo", call("version"), "ok");
  expect(turn.toolCalls).toMatchObject([{ ok: true, result: "2025-03-26" }]);
});
