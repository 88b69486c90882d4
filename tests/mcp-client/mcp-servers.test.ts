import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { call } from "skillgate/testing";
import { describe, expect, test, vi } from "vitest";
import { adapters, load } from "../support/adapters.js";
import { skillFile, tempFolder, writeFiles } from "../support/files.js";
import { freePort } from "../support/ports.js";
import { isRunning } from "../support/processes.js";
import { everythingServer, filesystemServer, startEverything } from "../support/servers.js";

const skillWith = (servers) => tempFolder({ "demo/SKILL.md": skillFile("demo"), "demo/mcp.json": servers });
const transports = {
  stdio: async () => everythingServer,
  http: async () => ({ url: await startEverything("streamableHttp") }),
  sse: async () => ({ url: await startEverything("sse") }),
};

describe.each(adapters)("$name", ({ start }) => {
  test.each(Object.keys(transports))("server-everything over %s", async (transport) => {
    const server = { ...(await transports[transport]()), includeTools: ["echo", "get-s?m"] };
    const chat = await start({ skills: [skillWith({ mcpServers: { everything: server } })] });
    const calls = [
      { name: "echo", args: { message: "你好" } },
      { name: "get-sum", args: { a: 2, b: 3 } },
      { name: "get-env" },
    ];
    const expectTools = ["load_skill", "unload_skill", "echo", "get-sum"];
    const turn = await chat.say("hi", load("demo"), { calls, expectTools }, "ok");
    expect(turn.toolCalls.slice(1)).toMatchObject([
      { ok: true, result: "Echo: 你好" },
      { ok: true, result: expect.stringContaining("5") },
      { ok: false },
    ]);
  });

  test("server-filesystem, whose read_file gives way to ours, shared by the host", async () => {
    const data = tempFolder({ "a.txt": "CONTENT" });
    const skills = tempFolder({ "demo/SKILL.md": skillFile("demo", "x", "metadata:\n  include_tools: files") });
    const chat = await start({ skills: [skills], mcpServers: { files: filesystemServer(data) } });
    const read = (name) => call("files_read_file", { path: join(data, name) });
    const turn = await chat.say("/demo", read("a.txt"), read("missing.txt"), "ok");
    expect(turn.toolCalls).toMatchObject([
      { ok: true, result: "CONTENT" },
      { ok: false, result: expect.stringContaining("ENOENT") },
    ]);
  });

  test("a server starts once, at the first load, and ends on close", async () => {
    const scratch = tempFolder();
    const pids = join(scratch, "pids");
    writeFiles(scratch, {
      "note.mjs": `import fs from "node:fs"; fs.appendFileSync(${JSON.stringify(pids)}, process.pid + " ");`,
    });
    const args = ["--import", pathToFileURL(join(scratch, "note.mjs")).href, ...everythingServer.args];
    const chat = await start({ skills: [skillWith({ everything: { ...everythingServer, args } })] });
    await chat.say("hi", "ok");
    expect(existsSync(pids)).toBe(false);
    await chat.say("/demo", "ok");
    chat.newThread();
    await chat.say("/demo", call("echo", { message: "x" }), "ok");
    const started = readFileSync(pids, "utf8").trim().split(" ").map(Number);
    expect(started.map(isRunning)).toEqual([true]);
    await chat.close();
    await vi.waitFor(() => expect(started.map(isRunning)).toEqual([false]));
  });

  test.each([
    ["NOT_SET_ANYWHERE must be set", async () => ({ url: "http://127.0.0.1:9/?key=${NOT_SET_ANYWHERE}" })],
    ["bad licence", async () => ({ command: process.execPath, args: ["-e", "console.error('bad licence')"] })],
    ["no-such-program", async () => ({ command: "no-such-program" })],
    ["ECONNREFUSED", async () => ({ url: `http://127.0.0.1:${await freePort()}/mcp` })],
  ])("a failed load names its cause: %s", async (cause, server) => {
    const skills = writeFiles(skillWith({ broken: await server() }), { "fine/SKILL.md": skillFile("fine") });
    const turn = await (await start({ skills: [skills] })).say("hi", load("demo"), load("fine"), "ok");
    expect(turn.toolCalls[0]).toMatchObject({ ok: false, result: expect.stringContaining(cause) });
    expect(turn.loadedSkills).toEqual(["fine"]);
  });
});
