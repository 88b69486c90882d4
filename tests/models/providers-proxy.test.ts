import { createRequire } from "node:module";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { loadConfig } from "../../src/config/config.js";
import { downloadInThread } from "../../src/models/embedded/download-thread.js";
import { EndpointEmbedder } from "../../src/models/embeddings/endpoint-embedder.js";
import { askHub } from "../../src/models/hub/download.js";
import { proxiedFetch } from "../../src/util/proxied-fetch.js";
import { cli } from "../support/cli.js";
import { startEndpoint } from "../support/endpoint.js";
import { skillFile, tempFolder } from "../support/files.js";
import { startJsonServer } from "../support/json-server.js";
import { runCommand } from "../support/run-command.js";

/** A proxy that answers by itself. The names that it is asked for are under .invalid, and so exist nowhere. */
async function startProxy(answer = () => ({ json: "proxy" })) {
  const proxy = await startJsonServer(answer);
  vi.stubEnv("HTTP_PROXY", proxy.url);
  onTestFinished(() => vi.unstubAllEnvs());
  return proxy;
}

describe("proxiedFetch", () => {
  test("reaches loopback and NO_PROXY's hosts directly, and leaves the global dispatcher alone", async () => {
    const [proxy, direct] = [await startProxy(), await startJsonServer(() => ({ json: "direct" }))];
    await fetch(direct.url);
    const globalDispatcher = () => globalThis[Symbol.for("undici.globalDispatcher.1")];
    const before = globalDispatcher();
    const send = proxiedFetch({ http_proxy: new URL(proxy.url).host, NO_PROXY: ".inside.invalid" });
    const urls = ["http://outside.invalid/", direct.url, direct.url.replace("127.0.0.1", "localhost")];
    expect(await Promise.all(urls.map(async (url) => (await send(url)).json()))).toEqual(["proxy", "direct", "direct"]);
    // A direct request would look the name up, so the direct agent is made to refuse it here.
    const { Agent, ProxyAgent } = createRequire(import.meta.url)("undici");
    const dispatch = vi.spyOn(Agent.prototype, "dispatch").mockImplementation(() => {
      throw new Error("Not sent.");
    });
    const viaProxy = vi.spyOn(ProxyAgent.prototype, "dispatch");
    onTestFinished(() => vi.restoreAllMocks());
    await expect(send("http://wiki.inside.invalid/")).rejects.toThrow();
    expect([dispatch.mock.calls.length, viaProxy.mock.calls.length]).toEqual([1, 0]);
    expect(globalDispatcher()).toBe(before);
  });

  test("asks HTTPS_PROXY for a tunnel, with its login", async () => {
    const { server, url } = await startJsonServer(() => ({}));
    const tunnels = [];
    server.on("connect", (request, socket) => {
      tunnels.push([request.url, request.headers["proxy-authorization"]]);
      socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    });
    await expect(proxiedFetch({ HTTPS_PROXY: url.replace("//", "//ann:pw@") })("https://a.invalid/")).rejects.toThrow();
    expect(tunnels).toEqual([["a.invalid:443", `Basic ${btoa("ann:pw")}`]]);
  });
});

test("the model is reached through a proxy that .env names", async () => {
  const proxy = await startEndpoint(["Done."]);
  onTestFinished(proxy.close);
  const cwd = tempFolder({
    ".env": `HTTP_PROXY=${new URL(proxy.url).origin}\nOPENAI_BASE_URL=http://model.invalid/v1`,
  });
  expect(await cli(["run", "Hi.", "--skills", tempFolder()], { cwd })).toMatchObject({ status: 0, stdout: "Done.\n" });
  expect(proxy.targets).toEqual(["http://model.invalid/v1/models", "http://model.invalid/v1/chat/completions"]);
});

test("embeddings and the hub are reached through the proxy", async () => {
  const { requests } = await startProxy(() => ({ json: { data: [{ embedding: [1] }] } }));
  await new EndpointEmbedder({ model: "e", baseUrl: "http://model.invalid/v1" }, loadConfig()).embed(["a"]);
  await askHub(new URL("http://hub.invalid/file"), {});
  expect(requests.map(({ url }) => url)).toEqual(["http://model.invalid/v1/embeddings", "http://hub.invalid/file"]);
});

test("a skill's MCP server and its tools.ts are reached through the proxy", async () => {
  const results = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "a", version: "1" } },
    "tools/list": { tools: [{ name: "remote", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }] },
    "tools/call": { content: [{ type: "text", text: "proxy" }] },
  };
  await startProxy((body, { url }) => {
    if (url === "http://api.invalid/") return { json: "proxy" };
    if (body?.id === undefined) return { status: body ? 202 : 405 };
    const outcome = results[body.method]
      ? { result: results[body.method] }
      : { error: { code: -32601, message: "No." } };
    return { json: { jsonrpc: "2.0", id: body.id, ...outcome } };
  });
  const folder = tempFolder({
    "demo/SKILL.md": skillFile("demo"),
    "demo/mcp.json": JSON.stringify({ far: { url: "http://mcp.invalid/mcp" } }),
    "demo/tools.mjs": `export default [{ name: "local", description: "Fetches.", readOnly: true,
      run: async () => (await fetch("http://api.invalid/")).json() }];`,
  });
  for (const name of ["remote", "local"])
    expect(await runCommand(["call", "demo", name, "{}", "--skills", folder])).toMatchObject({ stdout: "proxy\n" });
});

test("a GGUF file is asked for through the proxy", async () => {
  const { requests } = await startProxy(() => ({ status: 404, json: {} }));
  const download = { source: "hf:some/model/model.gguf", directory: tempFolder(), hub: "http://hub.invalid" };
  await expect(downloadInThread(download, new AbortController().signal, () => {})).rejects.toThrow();
  expect(requests[0].url).toMatch(/^http:\/\/hub\.invalid\/some\/model/);
});
