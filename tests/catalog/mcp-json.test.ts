import { homedir } from "node:os";
import { join } from "node:path";
import { call } from "skillgate/testing";
import { expect, test } from "vitest";
import { parseServers } from "../../src/catalog/parse/parse-servers.js";
import { adapters } from "../support/adapters.js";
import { skillFile, tempFolder } from "../support/files.js";
import { notesServer } from "../support/notes-server.mjs";

const [{ start }] = adapters;
const read = (json) => parseServers(typeof json === "string" ? json : JSON.stringify(json));
const url = "http://127.0.0.1:9/mcp";

test.each([
  ["VS Code", `{ // Mine\n"inputs": [], "servers": { "a": { "url": "${url}", /* x */ }, }, }`, { url }],
  ["VS Code's settings", { mcp: { inputs: [], servers: { a: { url } } } }, { url }],
  ["Cursor", { mcpServers: { a: { command: "x", env: { K: "${env:KEY}" } } } }, { env: { K: "${KEY}" } }],
  ["Windsurf", { mcpServers: { a: { serverUrl: url, disabledTools: ["x"] } } }, { url, excludeTools: ["x"] }],
  ["Gemini", { a: { httpUrl: url, headers: { A: "Bearer $KEY" } } }, { url, headers: { A: "Bearer ${KEY}" } }],
  ["Copilot", { mcpServers: { a: { url, tools: ["x"] } } }, { includeTools: ["x"] }],
  [
    "OpenCode",
    { $schema: "x", mcp: { a: { command: ["x", "y"], environment: { K: "{env:KEY}" }, enabled: true } } },
    { command: "x", args: ["y"], env: { K: "${KEY}" } },
  ],
])("reads the file as %s writes it", (_client, json, server) => {
  expect(read(json)).toMatchObject({ servers: { a: server }, warnings: [] });
});

test.each([
  [{ a: { url, headers: { A: "${input:api-key}" } } }, "${input:api-key} is unknown"],
  [{ a: { command: "x", args: ["${config:editor.tabSize}"] } }, "${config:editor.tabSize} is unknown"],
  [{ a: { command: "x", env: { A: "${user.KEY}" } } }, 'only in "headers"'],
  [{ a: { command: "x", envFile: ".env" } }, '"envFile" is not supported'],
  [{ a: { command: "x", sandboxEnabled: true } }, '"sandboxEnabled" looks like a restriction'],
  [{ a: { command: "x", excludedTools: ["y"] } }, '"excludedTools" looks like a restriction'],
  [{ a: { command: "x", disabled: "true" } }, "a.disabled"],
  [{ a: { command: "x", includeTools: ["y"], allowedTools: ["z"] } }, "mean the same"],
  [{ mcpServers: { a: { url } }, disabledServers: ["a"] }, '"disabledServers" looks like a restriction'],
  [{ mcpServers: { a: { url } }, mcp: { excluded: ["a"] } }, "looks like a restriction"],
  ['{\n"a": {\n"url" "x" } }', "line 3"],
])("refuses %j", (json, message) => {
  expect(() => read(json)).toThrow(message);
});

test("names a key that has no effect, and leaves out disabled servers", () => {
  const file = { a: { url, autoApprove: ["x"] }, b: { url, enabled: false }, c: { disabled: true, envFile: "x" } };
  const { servers, warnings } = read(file);
  expect(Object.keys(servers)).toEqual(["a"]);
  expect(warnings).toEqual([expect.stringContaining("a.autoApprove")]);
});

test.each([
  [{ excludeTools: ["sw*"] }, [false, true]],
  [{ includeTools: ["swap", "about"], disabledTools: ["swap"] }, [false, true]],
  [{ disabled: true }, [false, false]],
])("%j is obeyed in a skill's file and in the host's settings", async (restriction, expected) => {
  const notes = { ...notesServer, ...restriction };
  const skills = tempFolder({
    "own/SKILL.md": skillFile("own"),
    "own/mcp.json": { notes },
    "hosted/SKILL.md": skillFile("hosted", "x", "metadata:\n  include_tools: notes"),
  });
  const chat = await start({ skills: [skills], mcpServers: { notes }, approval: { allow: ["*"] } });
  for (const command of ["/own", "/hosted"]) {
    chat.newThread();
    const turn = await chat.say(command, call("swap"), call("about"), "ok");
    expect(turn.toolCalls.map(({ ok }) => ok)).toEqual(expected);
  }
});

test("other clients' variables for paths, and ~, are filled in", async () => {
  const args = [...notesServer.args, "${workspaceFolder}${/}a", "${CLAUDE_PLUGIN_ROOT}", "~/b", "${userHome}"];
  const skills = tempFolder({ "demo/SKILL.md": skillFile("demo"), "demo/mcp.json": { a: { ...notesServer, args } } });
  const chat = await start({ skills: [skills], approval: { allow: ["*"] } });
  const [{ result }] = (await chat.say("/demo", call("about"), "ok")).toolCalls;
  const folder = join(skills, "demo");
  expect(JSON.parse(result).args).toEqual([join(folder, "a"), folder, `${homedir()}/b`, homedir()]);
});

test("a whole command line in `command` is explained", async () => {
  const skills = tempFolder({ "demo/SKILL.md": skillFile("demo"), "demo/mcp.json": { a: { command: "node a.js" } } });
  const turn = await (await start({ skills: [skills] })).say("hi", call("load_skill", { name: "demo" }), "ok");
  expect(turn.toolCalls[0].result).toContain('put its arguments in "args"');
});
