import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import { serveHttp } from "./serve-http.js";

/**
 * Serves `{ toolName: { description, input, run } }` over streamable HTTP, and records each call as `{ name, args }`.
 * `refuse(request)` may return a response in the server's place, and `answers` replaces the `run` of the tools that it names.
 */
export async function serveMcp(serverName, tools, refuse = () => undefined, answers = {}) {
  const calls = [];
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: serverName, version: "1.0.0" });
    for (const [name, { description, input = {}, run }] of Object.entries(tools)) {
      server.registerTool(name, { description, inputSchema: z.object(input) }, async (args) => {
        calls.push({ name, args });
        const result = await (answers[name] ?? run)(args);
        return { content: [{ type: "text", text: typeof result === "string" ? result : JSON.stringify(result) }] };
      });
    }
    return server;
  });
  const http = await serveHttp((request) => refuse(request) ?? handler.fetch(request));
  return {
    url: `${http.origin}/mcp`,
    calls,
    async close() {
      await handler.close();
      await http.close();
    },
  };
}
