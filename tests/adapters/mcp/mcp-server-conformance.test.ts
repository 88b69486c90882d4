import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { cli } from "../../support/cli.js";
import { repository, skillFile, tempFolder } from "../../support/files.js";
import { startHttp } from "../../support/mcp-client.js";

const support = (name) => join(repository, "tests", "support", name);
const program = join(repository, "node_modules", "@modelcontextprotocol", "conformance", "dist", "index.js");

const applicable = [
  "server-initialize",
  "ping",
  "tools-list",
  "tools-call-simple-text",
  "tools-call-image",
  "tools-call-error",
  "tools-call-elicitation",
  "json-schema-2020-12",
  "elicitation-sep1034-defaults",
  "server-sse-multiple-streams",
  "elicitation-sep1330-enums",
  "resources-list",
  "prompts-list",
  "dns-rebinding-protection",
];

/** The suite cannot sign in, so this adds a key and leaves all else as it is, Host included. */
async function withKey(url) {
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, "x-api-key": "ann-key" };
    const forwarded = request(url, { method: incoming.method, headers }, (answer) => {
      outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.pipe(outgoing);
    });
    incoming.pipe(forwarded).on("error", () => outgoing.destroy());
    outgoing.on("close", () => forwarded.destroy());
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${proxy.address().port}/mcp`;
}

test("the conformance suite's server scenarios pass, where they apply", async () => {
  const folder = tempFolder({
    "fixtures/SKILL.md": skillFile("fixtures", undefined, "always: true"),
    "fixtures/mcp.json": { fixtures: { command: process.execPath, args: [support("conformance-tools.mjs")] } },
  });
  const { url } = await startHttp({ skills: [folder], approval: { allow: ["*"] } });
  const env = { NODE_OPTIONS: `--import=${pathToFileURL(support("conformance-preload.mjs"))}` };
  const { stdout } = await cli(["server", "--url", await withKey(url), "--suite", "all"], { program, env });
  const passed = [...stdout.matchAll(/(\S+): [1-9]\d* passed, 0 failed/g)].map(([, name]) => name);
  expect(passed).toEqual(expect.arrayContaining(applicable));
});
