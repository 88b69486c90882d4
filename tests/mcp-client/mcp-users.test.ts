import { randomUUID } from "node:crypto";
import { call, scriptedModel } from "skillgate/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Capacity } from "../../src/mcp-client/capacity.js";
import { adapters } from "../support/adapters.js";
import { startFaultyHttp } from "../support/faulty-server.mjs";
import { skillFile, tempFolder, writeFiles } from "../support/files.js";
import { startHttp } from "../support/mcp-client.js";
import { notesServer } from "../support/notes-server.mjs";
import { isRunning } from "../support/processes.js";

const settingsWith = (server) => ({
  skills: [tempFolder({ "demo/SKILL.md": skillFile("demo"), "demo/mcp.json": { server } })],
  approval: { allow: ["*"] },
});

describe.each(adapters)("$name", ({ create }) => {
  /** Gives a function that makes the script's next call as a user, in a new thread. */
  async function open(server, calls, options) {
    const model = scriptedModel(calls.flatMap((step) => [step, "ok"]));
    const agent = await create({ ...settingsWith(server), model, ...options });
    return async (user_id) => {
      const input = { messages: [{ role: "user", content: "/demo" }] };
      const { messages } = await agent.invoke(input, { configurable: { thread_id: randomUUID(), user_id } });
      return messages.findLast(({ type }) => type === "tool").text;
    };
  }

  test.each([
    [{}, ["empty", "empty", "ann's"]],
    [{ shared: true }, ["empty", "ann's", "bob's"]],
  ])("users whom the host names, on a stdio server with %j", async (marks, expected) => {
    const swaps = ["ann's", "bob's", "later"].map((note) => call("swap", { note }));
    const as = await open({ ...notesServer, ...marks }, swaps);
    expect([await as("ann"), await as("bob"), await as("ann")]).toEqual(expected);
  });

  test("each user has their own HTTP session, and the number of sessions is bounded", async () => {
    const remote = await startFaultyHttp();
    onTestFinished(remote.close);
    const as = await open({ url: remote.url }, Array(4).fill(call("echo", { text: "x" })), { maxRemoteSessions: 2 });
    for (const user of ["ann", "bob", "ann", "cy"]) expect(await as(user)).toBe("echo x");
    expect(remote.events.filter(({ event }) => event === "start")).toHaveLength(3);
    expect(remote.sessions.size).toBe(2);
  });

  test("at the limit, the server that has been idle longest ends", async () => {
    const as = await open(notesServer, Array(4).fill(call("about")), { maxLocalServers: 2 });
    const pids = [];
    for (const user of ["ann", "bob", "ann", "cy"]) pids.push(JSON.parse(await as(user)).pid);
    expect(pids.map(isRunning)).toEqual([true, false, true, true]);
  });
});

test("API users do not see each other's state, and wait their turn at the limit", async () => {
  const server = await startHttp({ ...settingsWith(notesServer), maxLocalServers: 1 });
  const swap = async (user) => {
    const client = await server.as(user);
    await client.load("demo");
    return (await client.call("swap", { note: user })).text;
  };
  expect(await Promise.all([swap("ann"), swap("bob")])).toEqual(["empty", "empty"]);
});

test("an edit that leaves a server's entry alone costs no user their state", async () => {
  const settings = settingsWith(notesServer);
  const server = await startHttp(settings);
  const [ann, bob] = [await server.as("ann"), await server.as("bob")];
  for (const user of [ann, bob]) await user.load("demo");
  await ann.call("swap", { note: "kept" });
  writeFiles(settings.skills[0], { "demo/mcp.json": { server: notesServer, more: { ...notesServer, cwd: ".." } } });
  await vi.waitFor(async () => expect(await bob.names()).toContain("more_swap"), 15_000);
  expect((await ann.call("swap")).text).toBe("kept");
});

test("a server that is in use is never evicted, and the one that waits is told of the limit", async () => {
  const capacity = new Capacity(1, "maxLocalServers");
  const { signal } = new AbortController();
  const busy = { idleSince: () => undefined, evict: vi.fn() };
  await capacity.enter(busy, 1, signal);
  await expect(capacity.enter({ ...busy }, 0.01, signal)).rejects.toThrow("maxLocalServers");
  expect(busy.evict).not.toHaveBeenCalled();
});
