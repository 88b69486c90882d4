import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { onTestFinished } from "vitest";
import { serveOverHttp } from "../../src/adapters/mcp/http.js";
import { loadConfig } from "../../src/config/config.js";
import { authenticator } from "../../src/http/authenticate.js";
import { binary } from "./cli.js";
import { tempFolder } from "./files.js";

export const eras = ["2025-11-25", "2026-07-28"];
export const keys = { SKILLGATE_API_KEYS: "ann:ann-key,bob:bob-key" };

/** The official client, as `{ client, call, load, names, changes, asked }`. With `answer` it can ask its user. */
export async function connect(transport, { era = eras[0], answer } = {}) {
  const changes = { tools: 0, prompts: 0 };
  const asked = [];
  const counter = (kind) => ({ autoRefresh: false, debounceMs: 0, onChanged: () => changes[kind]++ });
  const client = new Client(
    { name: "tester", version: "1" },
    {
      versionNegotiation: { mode: era === eras[0] ? "legacy" : { pin: era } },
      capabilities: answer ? { elicitation: {} } : {},
      listChanged: { tools: counter("tools"), prompts: counter("prompts") },
    },
  );
  if (answer) client.setRequestHandler("elicitation/create", ({ params }) => asked.push(params) && answer(params));
  await client.connect(transport);
  onTestFinished(() => client.close());
  const call = async (name, args = {}, options = {}) => {
    const { isError, content } = await client.callTool({ name, arguments: args }, options);
    return { ok: !isError, text: content[0].text, content };
  };
  const names = async () => (await client.listTools()).tools.map(({ name }) => name);
  return { client, transport, changes, asked, call, names, load: (name) => call("load_skill", { name }) };
}

export function stdioCommand({ skills, ...settings }, env = {}) {
  const home = tempFolder({ "skillgate.yaml": settings });
  const args = [binary, "mcp", ...(skills ?? []).flatMap((folder) => ["--skills", folder])];
  return { home, command: process.execPath, args, env: { ...process.env, SKILLGATE_HOME: home, ...env } };
}

export async function overStdio(settings, options = {}) {
  const { home, ...command } = stdioCommand(settings);
  return { home, ...(await connect(new StdioClientTransport(command), options)) };
}

/** A server in this process. `as(user)` connects a client to it. */
export async function startHttp(settings, { limits, env = keys } = {}) {
  const config = loadConfig({ home: tempFolder(), ...settings });
  const server = await serveOverHttp({ config, authenticate: authenticator(env), host: "127.0.0.1", port: 0, limits });
  onTestFinished(() => server.close());
  const as = (user, { headers, ...options } = {}) => {
    const requestInit = { headers: { authorization: `Bearer ${user}-key`, ...headers } };
    return connect(new StreamableHTTPClientTransport(new URL(server.url), { requestInit }), options);
  };
  return { ...server, home: config.home, as };
}

/** For `describe.each`: both transports in both eras. */
export const ways = eras.flatMap((era) => [
  { name: `stdio, ${era}`, start: (settings, options) => overStdio(settings, { era, ...options }) },
  {
    name: `HTTP, ${era}`,
    start: async (settings, options) => (await startHttp(settings)).as("ann", { era, ...options }),
  },
]);
