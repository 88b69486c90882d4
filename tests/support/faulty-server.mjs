// An MCP server that misbehaves on request. Run this file for stdio, or call `startFaultyHttp`.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Server, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const script = fileURLToPath(import.meta.url);
const pageSize = 5;
const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const text = (value) => ({ content: [{ type: "text", text: value }] });
const never = () => new Promise(() => undefined);

/**
 * An mcp.json entry. `log` is a file for `readLog`. Flags: "stubborn" ignores SIGTERM and the end of input, "modern"
 * speaks only protocol 2026-07-28, "no-list" never lists, "bad-schema" lists broken tools, "leaky" describes its keys.
 */
export const faultyServer = (log, ...flags) => ({
  command: process.execPath,
  args: [script, ...flags],
  env: { FAULTY_LOG: log },
});

/** `{ event: "start", pid }` and `{ event: "call", tool, text }`, oldest first. */
export const readLog = (log) =>
  (existsSync(log) ? readFileSync(log, "utf8") : "")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** Every tool takes an optional `text`. Those whose names start with "read" or "echo" are read-only. */
function createServer({ flags, record, events, die, given, added }) {
  const server = new Server({ name: "faulty", version: "1.0.0" }, { capabilities: { tools: { listChanged: true } } });
  const timesCalled = (tool, value) => events().filter((event) => event.tool === tool && event.text === value).length;
  const tools = {
    echo: (value) => text(`echo ${value}`),
    write: (value) => text(`wrote ${value}`),
    die,
    read_die: die,
    read_die_once: (value) => (timesCalled("read_die_once", value) > 1 ? text(`read ${value}`) : die()),
    hang: never,
    big: () => text(`START\n${"0123456789abcde\n".repeat(65_536)}END`),
    image: () => ({ content: [{ type: "image", mimeType: "image/png", data: pixel }] }),
    async change(value = "added") {
      added.add(value);
      await server.sendToolListChanged();
      return text(`added ${value}`);
    },
    leak: () => text(given()),
    leak_error() {
      throw new Error(given());
    },
    leak_file: () => ({ content: [{ type: "resource", resource: { uri: "file:///a", blob: btoa(given()) } }] }),
  };
  const broken = [
    { name: "no_schema" },
    { name: "no_type", inputSchema: { properties: {} } },
    { name: "bad_ref", inputSchema: { type: "object", properties: { a: { $ref: "#/nowhere" } } } },
    { description: "It has no name." },
  ];
  server.setRequestHandler("tools/list", ({ params }) => {
    if (flags.includes("no-list")) return never();
    const all = [...Object.keys(tools), ...added].map((name) => ({
      name,
      description: flags.includes("leaky") && name === "leak" ? given() : `The ${name} tool.`,
      inputSchema: { type: "object", properties: { text: { type: "string" } } },
      annotations: { readOnlyHint: /^(read|echo)/.test(name) },
    }));
    if (flags.includes("bad-schema")) all.unshift(...broken);
    const end = Number(params?.cursor ?? 0) + pageSize;
    return { tools: all.slice(end - pageSize, end), ...(end < all.length && { nextCursor: String(end) }) };
  });
  server.setRequestHandler("tools/call", ({ params: { name, arguments: args } }) => {
    record({ event: "call", tool: name, text: args?.text });
    return (tools[name] ?? tools.echo)(args?.text);
  });
  return server;
}

/** Streamable HTTP with sessions, on loopback. To die is to drop every connection and session. */
export async function startFaultyHttp(...flags) {
  const { serve } = await import("@hono/node-server");
  const sessions = new Map();
  const events = [];
  const added = new Set();
  const record = (event) => events.push(event);
  const expireSessions = () => sessions.clear();
  const die = () => {
    expireSessions();
    http.closeAllConnections();
    return never();
  };
  async function fetch(request) {
    const id = request.headers.get("mcp-session-id");
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response("No such session", { status: 404 });
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized(session) {
        sessions.set(session, transport);
        record({ event: "start" });
      },
      onsessionclosed: (session) => sessions.delete(session),
    });
    const given = () => JSON.stringify({ url: request.url, headers: Object.fromEntries(request.headers) });
    await createServer({ flags, record, events: () => events, die, given, added }).connect(transport);
    return transport.handleRequest(request);
  }
  const http = serve({ fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(http, "listening");
  const close = () => new Promise((resolve) => http.close(() => resolve()).closeAllConnections());
  return { url: `http://127.0.0.1:${http.address().port}/mcp`, events, sessions, expireSessions, close };
}

if (process.argv[1] === script) {
  const flags = process.argv.slice(2);
  const log = process.env.FAULTY_LOG;
  const record = (event) => appendFileSync(log, `${JSON.stringify(event)}\n`);
  record({ event: "start", pid: process.pid });
  console.error("faulty server is up");
  if (flags.includes("stubborn")) {
    process.on("SIGTERM", () => undefined);
    setInterval(() => undefined, 1000);
  }
  const die = () => {
    console.error("out of cheese");
    process.exit(1);
  };
  const given = () => JSON.stringify({ args: flags, env: process.env });
  const options = { flags, record, events: () => readLog(log), die, given, added: new Set() };
  serveStdio(() => createServer(options), { legacy: flags.includes("modern") ? "reject" : "serve" });
}
