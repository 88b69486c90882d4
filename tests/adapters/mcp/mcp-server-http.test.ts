import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { SkillsClient } from "@modelcontextprotocol/client/ext/skills";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { cli, startCli } from "../../support/cli.js";
import { demoSkill, lookTool, payTool } from "../../support/demo-skill.js";
import { startFaultyHttp } from "../../support/faulty-server.mjs";
import { skillFile, tempFolder } from "../../support/files.js";
import { connect, eras, keys, startHttp } from "../../support/mcp-client.js";

const clientInfo = { name: "raw", version: "1" };
const initialize = { method: "initialize", params: { protocolVersion: eras[0], capabilities: {}, clientInfo } };

/** By node:http, since fetch does not let a caller set Host. */
async function post(url, message, headers = {}) {
  const accept = "application/json, text/event-stream";
  const sent = request(url, {
    method: "POST",
    headers: { "x-api-key": "ann-key", "content-type": "application/json", accept, ...headers },
  });
  sent.end(typeof message === "string" ? message : JSON.stringify({ jsonrpc: "2.0", id: 1, ...message }));
  const [response] = await once(sent, "response");
  return { status: response.statusCode, session: response.headers["mcp-session-id"], body: await text(response) };
}
const ping = async (url, session, headers) =>
  (await post(url, { method: "ping" }, { "mcp-session-id": session, ...headers })).status;

test("the command never runs open, and needs no database", async () => {
  expect(await cli(["mcp", "--port", "0"])).toMatchObject({ status: 1, stderr: expect.stringContaining("never runs") });
  expect((await cli(["mcp", "--port", "http"])).status).toBe(2);
  const { child, output, finished } = startCli(["mcp", "--port", "0"], { env: { ...keys, DATABASE_URL: "" } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const { url } = await vi.waitFor(() => JSON.parse(output.stderr), { timeout: 30_000 });
  const requestInit = { headers: { "x-api-key": "ann-key" } };
  const { load } = await connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  expect((await load("weather-query")).ok).toBe(true);
  child.kill("SIGTERM");
  expect((await finished).stdout).toBe("");
});

test("keys, origins, hosts, bodies and rates are checked", async () => {
  const origins = ["https://app.example"];
  const { url } = await startHttp({ skills: [], server: { origins, bodyBytes: 1000, requestsPerMinute: 6 } });
  const status = async (headers, message = initialize) => (await post(url, message, headers)).status;
  expect(await status({ "x-api-key": "wrong" })).toBe(401);
  expect(await status({ origin: "https://other.example" })).toBe(403);
  expect(await status({ host: "other.example", origin: "http://other.example" })).toBe(403);
  expect(await status({ host: "other.example" })).toBe(403);
  expect(await status({ origin: origins[0] })).toBe(200);
  expect(await status({ host: "app.example" })).toBe(200);
  expect(await status({}, "x".repeat(1001))).toBe(413);
  expect(await status({}, "{")).toBe(400);
  expect(await status({}, { method: "tools/list" })).toBe(400);
  expect([await status(), await status(), await status({ "x-api-key": "bob-key" })]).toEqual([200, 429, 200]);
});

describe.each(eras)("%s", (era) => {
  test("roles hide a skill everywhere", async () => {
    const { skills } = demoSkill(lookTool, { files: { "open/SKILL.md": skillFile("open") } });
    const roles = { staff: { skills: ["*"], users: ["ann"] }, guest: { skills: ["open"], users: ["*"] } };
    const server = await startHttp({ skills, roles });
    expect((await (await server.as("ann", { era })).load("demo")).ok).toBe(true);
    const { client, call, load } = await server.as("bob", { era });
    const library = new SkillsClient(client);
    const seen = [client.getInstructions(), client.listTools(), client.listPrompts(), client.listResources()];
    for (const answer of await Promise.all([...seen, library.list()]))
      expect(JSON.stringify(answer)).toMatch(/^(?!.*demo).*open/);
    expect(JSON.stringify([await call("look"), await load("dema")])).not.toContain("demo");
    expect((await load("demo")).text).toContain("There is no skill");
    await expect(client.getPrompt({ name: "demo" })).rejects.toThrow("There is no skill");
    await expect(library.get("skill://demo/SKILL.md")).rejects.toThrow("No skill");
    await expect(client.readResource({ uri: "skill://demo/SKILL.md" })).rejects.toThrow("not found");
  });

  test("loaded skills, files and announcements stay with their user and session", async () => {
    const server = await startHttp({ skills: demoSkill(lookTool).skills, approval: { allow: ["put_file"] } });
    const ann = await server.as("ann", { era });
    const others = [
      await server.as("bob", { era }),
      await server.as("ann", { era, headers: { "skillgate-session": "second" } }),
    ];
    for (const other of others) await other.names();
    await ann.load("demo");
    await ann.call("put_file", { path: "a.txt", content: "mine" });
    expect((await ann.client.readResource({ uri: "workspace:///a.txt" })).contents[0].text).toBe("mine");
    expect(await ann.names()).not.toContain("import_file");
    for (const { client, names, call, changes } of others) {
      expect([await names(), (await call("look")).ok, changes.tools]).toEqual([["load_skill", "call_tool"], false, 0]);
      await expect(client.readResource({ uri: "workspace:///a.txt" })).rejects.toThrow("not found");
    }
  });
});

test("an approval works once, for its own call and its own user", async () => {
  const demo = demoSkill(payTool);
  const { url } = await startHttp({ skills: demo.skills });
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": eras[1],
    "io.modelcontextprotocol/clientInfo": clientInfo,
    "io.modelcontextprotocol/clientCapabilities": { elicitation: { form: {} } },
  };
  const call = async (name, args, more, key = "ann-key") => {
    const headers = { "x-api-key": key, "mcp-protocol-version": eras[1], "mcp-method": "tools/call", "mcp-name": name };
    const params = { name, arguments: args, _meta, ...more };
    return JSON.parse((await post(url, { method: "tools/call", params }, headers)).body);
  };
  const inputResponses = { q0: { action: "accept", content: {} } };
  const approval = async () => ({ inputResponses, requestState: (await call("pay", { to: "a" })).result.requestState });
  await call("load_skill", { name: "demo" });
  expect((await call("pay", { to: "a" }, { inputResponses })).result.resultType).toBe("input_required");
  expect((await call("pay", { to: "b" }, await approval())).error.code).toBe(-32_602);
  const given = await approval();
  expect((await call("pay", { to: "a" }, given, "bob-key")).error.code).toBe(-32_602);
  expect((await call("pay", { to: "a" }, given)).result.content[0].text).toBe("paid a");
  expect((await call("pay", { to: "a" }, given)).error.code).toBe(-32_602);
  const late = await approval();
  await call("unload_skill", { name: "demo" });
  expect((await call("pay", { to: "a" }, late)).result.isError).toBe(true);
  expect(demo.runs()).toEqual(["pay a"]);
});

test("a session is its user's, and the least recently used makes room", async () => {
  const server = await startHttp({ skills: [] }, { limits: { sessionsPerUser: 2, sessionIdleSeconds: 600 } });
  const { url } = server;
  const open = async () => (await post(url, initialize)).session;
  const [first, second] = [await open(), await open()];
  expect([await ping(url, first, { "x-api-key": "bob-key" }), await ping(url, first)]).toEqual([404, 200]);
  const third = await open();
  expect([await ping(url, first), await ping(url, second), await ping(url, third)]).toEqual([200, 404, 200]);
  const headers = (session) => ({ "x-api-key": "ann-key", accept: "text/event-stream", "mcp-session-id": session });
  const streams = await Promise.all([first, third].map((session) => fetch(url, { headers: headers(session) })));
  expect((await post(url, initialize)).status).toBe(429);
  expect((await post(url, initialize, { "x-api-key": "bob-key" })).status).toBe(200);
  expect((await fetch(url, { method: "DELETE", headers: headers(first) })).status).toBe(200);
  expect(await ping(url, first)).toBe(404);
  for (const { body } of streams) await body.cancel();
});

test("an idle session ends, with its files", async () => {
  const settings = { skills: demoSkill(lookTool).skills, approval: { allow: ["put_file"] } };
  const { url, home, as } = await startHttp(settings, { limits: { sessionsPerUser: 9, sessionIdleSeconds: 1 } });
  const { client, transport, call, load } = await as("ann");
  await load("demo");
  await call("put_file", { path: "a.txt", content: "a" });
  expect(readdirSync(join(home, "workspaces"))).toHaveLength(1);
  const { sessionId } = transport;
  await client.close();
  await vi.waitFor(() => expect(readdirSync(join(home, "workspaces"))).toEqual([]), { timeout: 15_000 });
  expect(await ping(url, sessionId)).toBe(404);
});

test("a token's roles count, and a session does not outlive them", async () => {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const jwks = JSON.stringify({ keys: [await exportJWK(publicKey)] });
  const provider = createServer((_, response) => response.end(jwks)).listen(0, "127.0.0.1");
  await once(provider, "listening");
  onTestFinished(() => void provider.close());
  const env = { SKILLGATE_JWKS_URL: `http://127.0.0.1:${provider.address().port}`, SKILLGATE_JWT_AUDIENCE: "skills" };
  const bearer = async (roles) => {
    const token = new SignJWT({ sub: "cy", aud: "skills", roles }).setProtectedHeader({ alg: "ES256" });
    return { authorization: `Bearer ${await token.setExpirationTime("1h").sign(privateKey)}` };
  };
  const server = await startHttp({ skills: demoSkill(lookTool).skills, roles: { staff: { skills: ["*"] } } }, { env });
  const { transport, load } = await server.as("cy", { headers: await bearer(["staff"]) });
  expect((await load("demo")).ok).toBe(true);
  expect(await ping(server.url, transport.sessionId, await bearer([]))).toBe(404);
});

test("a skill that needs a credential loads only for the user who sends one", async () => {
  const downstream = await startFaultyHttp();
  onTestFinished(() => downstream.close());
  const server = { url: downstream.url, headers: { "x-token": "${user.CRM_TOKEN}" } };
  const skills = [tempFolder({ "crm/SKILL.md": skillFile("crm"), "crm/mcp.json": { server } })];
  const { as } = await startHttp({ skills });
  const ann = await as("ann", { headers: { "skillgate-credential-crm-token": "ann-own-token" } });
  expect((await ann.load("crm")).ok).toBe(true);
  expect(await (await as("bob")).load("crm")).toMatchObject({ ok: false, text: expect.stringMatching(/crm.token/i) });
});
