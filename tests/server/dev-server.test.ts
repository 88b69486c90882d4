import { setTimeout } from "node:timers/promises";
import { Client } from "@langchain/langgraph-sdk";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startDevServer } from "../support/dev-server.js";
import { startEndpoint } from "../support/endpoint.js";
import { skillFile, tempFolder, writeFiles } from "../support/files.js";

const skills = tempFolder({
  "greet/SKILL.md": skillFile("greet"),
  "greet/tools.ts": `export default [{ name: "hello", description: "d", readOnly: true, run: () => "你好" }];`,
});
const replies = [];
let endpoint;
let server;
let client;

beforeAll(async () => {
  endpoint = await startEndpoint(() => replies.shift());
  server = await startDevServer({ ...endpoint.env, SKILLGATE_SKILLS: skills });
  client = new Client({ apiUrl: server.url, apiKey: null });
});
afterAll(() => Promise.all([server?.close(), endpoint.close()]));

const say = (thread, content) =>
  client.runs.wait(thread, "agent", { input: { messages: [{ role: "user", content }] } });

test("the state schema shows the skills and the tools", async () => {
  const [{ assistant_id }] = await client.assistants.search({ graphId: "agent" });
  const { state_schema } = await client.assistants.getSchemas(assistant_id);
  expect(Object.keys(state_schema.properties)).toEqual(
    expect.arrayContaining(["messages", "loadedSkills", "boundTools"]),
  );
});

test("with no keys set, the developer may do everything", async () => {
  const { assistant_id } = await client.assistants.create({ graphId: "agent" });
  await client.assistants.delete(assistant_id);
  await client.store.putItem(["notes"], "a", { text: "kept" });
  expect((await client.store.getItem(["notes"], "a")).value).toEqual({ text: "kept" });
});

test("a load unlocks tools, and lasts into the next run", async () => {
  const { thread_id } = await client.threads.create();
  replies.push(
    { calls: [{ name: "load_skill", args: { name: "greet" } }] },
    "one",
    { calls: [{ name: "hello", args: {} }] },
    "two",
  );
  await say(thread_id, "hi");
  const state = await say(thread_id, "again");
  expect(state).toMatchObject({ loadedSkills: ["greet"], boundTools: ["load_skill", "unload_skill", "hello"] });
  expect(state.messages.slice(-2).map(({ content }) => content)).toEqual(["你好", "two"]);
});

test("/name loads with no extra model call and no second message", async () => {
  const { thread_id } = await client.threads.create();
  replies.push("one");
  await say(thread_id, "/greet");
  const { values } = await client.threads.getState(thread_id);
  expect(values.loadedSkills).toEqual(["greet"]);
  expect(values.messages.map(({ content }) => content)).toEqual(["/greet", "one"]);
});

test("a turn may take more steps than LangGraph's default limit", async () => {
  replies.push(...Array.from({ length: 15 }, (_, round) => ({ calls: [{ name: "hello", args: { round } }] })), "done");
  const state = await say((await client.threads.create()).thread_id, "/greet");
  expect(state.messages.at(-1).content).toBe("done");
});

test("an open thread sees an edit within a second", async () => {
  const { thread_id } = await client.threads.create();
  replies.push("one", "two");
  await say(thread_id, "/greet");
  writeFiles(skills, {
    "greet/SKILL.md": skillFile("greet", "EDITED"),
    "greet/tools.ts": `export default [{ name: "goodbye", readOnly: true, run: () => "再见" }];`,
  });
  await setTimeout(900);
  expect((await say(thread_id, "again")).boundTools).toContain("goodbye");
  expect(JSON.stringify(endpoint.requests.at(-1))).toContain("EDITED");
});

test.each([
  ["https://smith.langchain.com", true],
  ["http://localhost:5173", true],
  ["https://example.com", false],
  ["http://localhost.example.com", false],
])("the origin %s is allowed: %s", async (origin, isAllowed) => {
  const { headers, status } = await fetch(`${server.url}/ok`, { headers: { origin } });
  expect(headers.get("access-control-allow-origin")).toBe(isAllowed ? origin : null);
  expect(status).toBe(isAllowed ? 200 : 403);
});
