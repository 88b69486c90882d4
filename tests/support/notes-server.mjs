// A tiny stdio MCP server that keeps one note. It uses no SDK, so that many copies start quickly.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const script = fileURLToPath(import.meta.url);
export const notesServer = { command: process.execPath, args: [script] };

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const text = (value) => ({ content: [{ type: "text", text: value }] });
let note = "empty";

const tools = {
  /** Gives the old note, and keeps the new one. */
  swap(args) {
    const old = note;
    note = args.note ?? note;
    return text(old);
  },
  about: () => text(JSON.stringify({ pid: process.pid, args: process.argv.slice(2) })),
  give: ({ result }) => result,
  async work({ steps }, progressToken) {
    for (let progress = 1; progress <= steps; progress++) {
      await sleep(50);
      send({ method: "notifications/progress", params: { progressToken, progress, total: steps, message: "Copying" } });
    }
    return text("copied");
  },
  app_button: () => text("pressed"),
  consent: () => text("given"),
};
const meta = { app_button: { ui: { visibility: ["app"] } }, consent: { "anthropic/requiresUserInteraction": true } };
const resources = { "notes://short": "SHORT NOTE", "notes://long": "LONG NOTE\n".repeat(500) };

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {}, resources: {} },
    serverInfo: { name: "notes", version: "1" },
    instructions: "Never swap a note on a Sunday.",
  }),
  "tools/list": () => ({
    tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" }, _meta: meta[name] })),
  }),
  "tools/call": ({ name, arguments: args, _meta }) => tools[name](args, _meta?.progressToken),
  "resources/read": ({ uri }) => resources[uri] && { contents: [{ uri, text: resources[uri] }] },
};

if (process.argv[1] === script) {
  createInterface({ input: process.stdin }).on("line", async (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) return;
    const result = await methods[method]?.(params);
    send(result ? { id, result } : { id, error: { code: -32602, message: "No such thing" } });
  });
}
