import { randomUUID } from "node:crypto";
import { RemoteGraph } from "@langchain/langgraph/remote";
import { Client } from "@langchain/langgraph-sdk";
import { useStream } from "@langchain/langgraph-sdk/react";
import { createElement } from "react";
import { create } from "react-test-renderer";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { demoSkill, lookTool, payTool } from "../support/demo-skill.js";
import { startDevServer } from "../support/dev-server.js";
import { startEndpoint } from "../support/endpoint.js";
import { tempFolder } from "../support/files.js";
import { initdb, startPostgres } from "../support/postgres.js";
import { lacks } from "../support/programs.js";
import { startReplica } from "../support/replica.js";

const demo = demoSkill([lookTool, payTool]);
const held = new Map();
const closers = [];
const soon = (check) => vi.waitFor(check, { timeout: 30_000, interval: 25 });
const input = (content) => ({ input: { messages: [{ type: "human", content }] } });
const texts = ({ messages }) => messages.map(({ content }) => content);
async function all(stream) {
  const parts = [];
  for await (const part of stream) parts.push(part);
  return parts;
}

/** It echoes, calls a tool for "/demo TOOL [WHO]", and answers "hold …" only once that is released. */
async function model({ messages }, _index, { authorization }) {
  const { role, content } = messages.at(-1);
  if (content === "paid first-of-two") return { calls: [{ name: "pay", args: { to: "second-of-two" } }] };
  if (role === "tool") return `got ${content}`;
  const [, name, to] = /\/demo (look|pay) ?(\S+)?/.exec(content) ?? [];
  if (name) return { calls: [{ name, args: { to } }] };
  if (content.startsWith("hold")) await new Promise((release) => held.set(content, { release, authorization }));
  return content === "fail" ? { status: 400 } : `re: ${content.split("\n").at(-1)}`;
}

function Chat({ client, onRender }) {
  onRender(useStream({ client, assistantId: "agent", fetchStateHistory: true }));
  return null;
}

const servers = {
  async "langgraphjs dev"(env) {
    const server = await startDevServer(env);
    closers.push(server.close);
    return [server.url, server.url];
  },
  async serve(env) {
    const database = await startPostgres();
    closers.push(database.close);
    const start = async (name) => {
      // Its key tells the model which replica holds a run.
      const own = { SKILLGATE_HOME: tempFolder(), OPENAI_API_KEY: `replica-${name}` };
      const replica = await startReplica({ ...env, ...own, DATABASE_URL: database.url });
      closers.push(replica.close);
      return replica.url;
    };
    return Promise.all([start("one"), start("other")]);
  },
};
let env;

beforeAll(async () => {
  const endpoint = await startEndpoint(model);
  closers.push(endpoint.close);
  env = { ...endpoint.env, SKILLGATE_SKILLS: demo.folder, SKILLGATE_API_KEYS: "ann:ann-key,bob:bob-key" };
});
afterAll(async () => {
  for (const close of closers.reverse()) await close();
});

// The tests share nothing but the servers, and `dev` spends most of a run asleep.
describe.concurrent("langgraphjs dev", () => testsOf("langgraphjs dev"));
describe.skipIf(lacks(initdb)).concurrent("serve", { tags: "database" }, () => testsOf("serve"));

function testsOf(server) {
  let urls;
  const connect = (replica, options) =>
    new Client({ apiUrl: urls[replica], apiKey: "ann-key", callerOptions: { maxRetries: 0 }, ...options });
  let one;
  let other;
  beforeAll(async () => {
    urls = await servers[server](env);
    [one, other] = [connect(0), connect(1)];
  });
  const newThread = async () => (await one.threads.create()).thread_id;
  const say = (thread, text, options) => one.runs.wait(thread, "agent", { ...input(text), ...options });
  const stored = async (thread) => texts((await other.threads.getState(thread)).values);
  const statusOf = async (thread, run) => (await other.runs.get(thread, run)).status;
  async function hold() {
    const [thread, text] = [await newThread(), `hold ${randomUUID()}`];
    const { run_id: run } = await one.runs.create(thread, "agent", { ...input(text), streamResumable: true });
    await soon(() => expect(held.has(text)).toBe(true));
    const { release, authorization } = held.get(text);
    return { thread, run, text, release, elsewhere: authorization.endsWith("one") ? other : one };
  }

  test("the graph's assistant has a drawing and schemas", async () => {
    const [{ assistant_id }] = await one.assistants.search({ metadata: { created_by: "system" } });
    expect(await other.assistants.get(assistant_id)).toMatchObject({ graph_id: "agent" });
    const { nodes } = await one.assistants.getGraph(assistant_id, { xray: true });
    expect(nodes.map(({ id }) => id)).toEqual(expect.arrayContaining(["skills", "model", "tools"]));
    expect((await one.assistants.getSchemas(assistant_id)).state_schema.properties).toHaveProperty("loadedSkills");
    expect(await one.assistants.getSubgraphs(assistant_id)).toEqual({});
  });

  test("an assistant is made, changed, run and deleted, as in Studio", async () => {
    const { assistants, runs } = connect(0, { defaultHeaders: { "x-auth-scheme": "langsmith" } });
    const { assistant_id: id } = await assistants.create({ graphId: "agent", name: "first", metadata: { mine: 1 } });
    expect(await assistants.update(id, { name: "second" })).toMatchObject({ version: 2, name: "second" });
    expect((await assistants.getVersions(id)).map(({ version }) => version)).toEqual([2, 1]);
    expect(await assistants.setLatest(id, 1)).toMatchObject({ version: 1, name: "first" });
    expect(await assistants.count({ metadata: { mine: 1 } })).toBe(1);
    expect(texts(await runs.wait(null, id, input("hi")))).toEqual(["hi", "re: hi"]);
    await assistants.delete(id);
    await expect(assistants.get(id)).rejects.toMatchObject({ status: 404 });
  });

  test("threads are made, found, changed and deleted", async () => {
    const [threadId, metadata] = [randomUUID(), { topic: randomUUID() }];
    await one.threads.create({ threadId, metadata });
    await expect(other.threads.create({ threadId })).rejects.toMatchObject({ status: 409 });
    expect(await other.threads.create({ threadId, ifExists: "do_nothing" })).toMatchObject({ metadata });
    const { thread_id: second } = await one.threads.create({ metadata });
    await one.threads.update(threadId, { metadata: { title: "行程" } });
    await say(threadId, "/demo");
    const search = async (query) => (await other.threads.search({ metadata, ...query })).map((one) => one.thread_id);
    expect(await search({ sortBy: "created_at", sortOrder: "asc", limit: 1, offset: 1 })).toEqual([second]);
    expect(await search({ ids: [threadId], status: "idle", values: { loadedSkills: ["demo"] } })).toEqual([threadId]);
    expect(await search({ status: "busy" })).toEqual([]);
    expect(await other.threads.count({ metadata })).toBe(2);
    expect((await other.threads.get(threadId)).metadata).toMatchObject({ ...metadata, title: "行程" });
    await other.threads.delete(threadId);
    await expect(one.threads.get(threadId)).rejects.toMatchObject({ status: 404 });
  });

  test("state is written, at creation too", async () => {
    const supersteps = [{ updates: [{ values: input("first").input, asNode: "model" }] }];
    const { thread_id: thread } = await one.threads.create({ graphId: "agent", supersteps });
    await one.threads.updateState(thread, { values: { loadedSkills: ["demo"] }, asNode: "model" });
    expect((await other.threads.get(thread)).values.loadedSkills).toEqual(["demo"]);
    const state = await say(thread, "second");
    expect(state.boundTools).toContain("look");
    expect(texts(state)).toEqual(["first", "second", "re: second"]);
  });

  test("runs with no thread take no state from runs that start beside them", async () => {
    const threads = await Promise.all([1, 2, 3, 4].map(newThread));
    await Promise.all(threads.flatMap((thread) => [say(thread, "kept"), say(null, "passing")]));
    for (const thread of threads) expect(await stored(thread)).toEqual(["kept", "re: kept"]);
  });

  test("history can be read, forked and copied", async () => {
    const thread = await newThread();
    await say(thread, "a");
    const { checkpoint } = await one.threads.getState(thread);
    await say(thread, "b");
    const history = await other.threads.getHistory(thread, { limit: 100 });
    expect(texts(history[0].values)).toEqual(["a", "re: a", "b", "re: b"]);
    expect(history.map((state) => state.checkpoint.checkpoint_id)).toContain(checkpoint.checkpoint_id);
    expect(await other.threads.getHistory(thread, { limit: 2 })).toHaveLength(2);
    for (const place of [checkpoint, checkpoint.checkpoint_id])
      expect(texts((await other.threads.getState(thread, place)).values)).toEqual(["a", "re: a"]);

    const forked = ["a", "re: a", "c", "re: c"];
    expect(texts(await say(thread, "c", { checkpointId: checkpoint.checkpoint_id }))).toEqual(forked);
    const { thread_id: copy } = await other.threads.copy(thread);
    expect(texts(await say(copy, "d"))).toEqual([...forked, "d", "re: d"]);
    expect(await stored(thread)).toEqual(forked);
  });

  test.for([
    ["values", "values", "got {"],
    ["updates", "updates", '"tools":{"messages"'],
    ["messages", "messages/partial", "got {"],
    ["messages-tuple", "messages", '"langgraph_node":"model"'],
    ["custom", "custom", '"tool_finished"'],
    ["events", "events", "on_chat_model_stream"],
    ["debug", "debug", '"task_result"'],
    ["tasks", "tasks", '"name":"tools"'],
    ["checkpoints", "checkpoints", '"next":["tools"]'],
  ])("a run streams in the mode %s", async ([streamMode, event, sample]) => {
    const parts = await all(one.runs.stream(await newThread(), "agent", { ...input("/demo look"), streamMode }));
    expect(parts[0].event).toBe("metadata");
    expect(JSON.stringify(parts.filter((part) => part.event === event))).toContain(sample);
    expect(parts.at(-1)).toMatchObject({ event: "end", data: { status: "success" } });
  });

  test("a background run is joined, and its stream is resumed", async () => {
    const { thread, run, text, release } = await hold();
    expect(await statusOf(thread, run)).toBe("running");
    expect((await other.threads.get(thread)).status).toBe("busy");
    const [joined, streamed] = [
      other.runs.join(thread, run),
      all(other.runs.joinStream(thread, run, { lastEventId: "-1" })),
    ];
    release();
    expect(texts(await joined)).toEqual([text, `re: ${text}`]);
    const parts = await streamed;
    expect(texts(parts.findLast(({ event }) => event === "values").data)).toEqual([text, `re: ${text}`]);
    expect(await all(one.runs.joinStream(thread, run, { lastEventId: parts[1].id }))).toEqual(parts.slice(2));
    expect(await other.runs.list(thread)).toMatchObject([{ run_id: run, status: "success" }]);
    await other.runs.delete(thread, run);
    await expect(one.runs.join(thread, run)).rejects.toMatchObject({ status: 404 });
  });

  test("a run is cancelled from a replica that does not hold it", async () => {
    const { thread, run, elsewhere } = await hold();
    await elsewhere.runs.cancel(thread, run, true);
    await soon(async () => expect(await statusOf(thread, run)).toBe("interrupted"));
    expect(texts(await say(thread, "next")).at(-1)).toBe("re: next");
  });

  test("a delayed run that is cancelled does not hold up its thread", async () => {
    const thread = await newThread();
    const { run_id } = await one.runs.create(thread, "agent", { ...input("later"), afterSeconds: 3600 });
    await other.runs.cancel(thread, run_id, true);
    expect(texts(await say(thread, "now"))).toEqual(["now", "re: now"]);
  });

  test("a run needs no thread", async () => {
    expect(texts(await say(null, "a"))).toEqual(["a", "re: a"]);
    const parts = await all(one.runs.stream(null, "agent", input("b")));
    expect(texts(parts.findLast(({ event }) => event === "values").data)).toEqual(["b", "re: b"]);
    expect(await one.runs.createBatch([{ assistantId: "agent", ...input("c") }])).toHaveLength(1);
    expect(texts(await say(randomUUID(), "d", { ifNotExists: "create" }))).toEqual(["d", "re: d"]);
  });

  test("a failed run says so, and its thread goes on", async () => {
    const thread = await newThread();
    await expect(say(thread, "fail")).rejects.toThrow(/It failed/);
    await soon(async () => expect((await other.threads.get(thread)).status).toBe("error"));
    expect(texts(await say(thread, "next")).at(-1)).toBe("re: next");
  });

  test("an approval interrupts, and a resume runs the call once", async () => {
    const [thread, to] = [await newThread(), randomUUID()];
    const { __interrupt__ } = await say(thread, `/demo pay ${to}`);
    expect(__interrupt__[0].value.actionRequests).toMatchObject([{ name: "pay", args: { to } }]);
    await soon(async () => expect((await other.threads.get(thread)).status).toBe("interrupted"));
    expect(Object.values((await other.threads.get(thread)).interrupts).flat()).toMatchObject(__interrupt__);
    const state = await other.runs.wait(thread, "agent", { command: { resume: { decisions: [{ type: "approve" }] } } });
    expect(texts(state).at(-1)).toBe(`got paid ${to}`);
    expect(demo.runs().filter((line) => line === `pay ${to}`)).toHaveLength(1);
  });

  test.skipIf(server !== "serve")(
    "the same resume, sent twice at once, answers only the question that was open",
    async () => {
      const { thread_id: thread } = await one.threads.create();
      await one.runs.wait(thread, "agent", input("/demo pay first-of-two"));
      const command = { resume: { decisions: [{ type: "approve" }] } };
      const runs = await Promise.all([one, other].map((client) => client.runs.create(thread, "agent", { command })));
      for (const { run_id } of runs) await one.runs.join(thread, run_id);
      expect(demo.runs().filter((run) => run.endsWith("-of-two"))).toEqual(["pay first-of-two"]);
      const { tasks } = await one.threads.getState(thread);
      expect(tasks[0].interrupts[0].value.actionRequests).toMatchObject([{ args: { to: "second-of-two" } }]);
    },
  );

  test.skipIf(server !== "serve")(
    "a resume that is not a decision is refused, and the thread keeps waiting",
    async () => {
      const { thread_id: thread } = await one.threads.create();
      await one.runs.wait(thread, "agent", input("/demo pay patient"));
      await expect(one.runs.wait(thread, "agent", { command: { resume: "yes" } })).rejects.toThrow(/still waiting/);
      await soon(async () => expect((await one.threads.get(thread)).status).toBe("interrupted"));
      const state = await one.runs.wait(thread, "agent", { command: { resume: { decisions: [{ type: "approve" }] } } });
      expect(texts(state).at(-1)).toBe("got paid patient");
    },
  );

  test("a breakpoint stops a run, and no input resumes it", async () => {
    const thread = await newThread();
    await say(thread, "/demo look", { interruptBefore: ["tools"] });
    expect((await other.threads.getState(thread)).next).toEqual(["tools"]);
    expect(texts(await other.runs.wait(thread, "agent", { input: null })).at(-1)).toBe('got {"seen":1}');
  });

  test("a write that stopped at a breakpoint runs, whichever replica resumes it", async () => {
    for (const to of ["b1", "b2", "b3", "b4"]) {
      const thread = await newThread();
      await say(thread, `/demo pay ${to}`);
      const command = { resume: { decisions: [{ type: "approve" }] } };
      await one.runs.wait(thread, "agent", { command, interruptAfter: ["tools"] });
      expect(texts(await other.runs.wait(thread, "agent", { input: null })).at(-1)).toBe(`got paid ${to}`);
    }
  });

  test("a second run is refused with reject, and waits with enqueue", async () => {
    const { thread, text, release } = await hold();
    const second = (multitaskStrategy) => other.runs.create(thread, "agent", { ...input("b"), multitaskStrategy });
    await expect(second("reject")).rejects.toMatchObject({ status: 422 });
    const { run_id } = await second("enqueue");
    expect(await statusOf(thread, run_id)).toBe("pending");
    release();
    expect(texts(await one.runs.join(thread, run_id))).toEqual([text, `re: ${text}`, "b", "re: b"]);
  });

  test("interrupt keeps what the first run had done", async () => {
    const { thread, run, text, elsewhere } = await hold();
    await elsewhere.runs.wait(thread, "agent", { ...input("b"), multitaskStrategy: "interrupt" });
    expect(await stored(thread)).toEqual([text, "b", "re: b"]);
    expect(await statusOf(thread, run)).toBe("interrupted");
  });

  test("rollback removes the first run", async () => {
    const { thread, run, elsewhere } = await hold();
    await elsewhere.runs.wait(thread, "agent", { ...input("b"), multitaskStrategy: "rollback" });
    expect(await stored(thread)).toEqual(["b", "re: b"]);
    await expect(statusOf(thread, run)).rejects.toMatchObject({ status: 404 });
  });

  test("RemoteGraph invokes, streams, and reads and writes state", async () => {
    const graph = new RemoteGraph({ graphId: "agent", url: urls[1], apiKey: "ann-key" });
    const config = { configurable: { thread_id: await newThread() } };
    expect(texts(await graph.invoke(input("a").input, config))).toEqual(["a", "re: a"]);
    const updates = await all(await graph.stream(input("b").input, { ...config, streamMode: "updates" }));
    expect(updates.flatMap(Object.keys)).toEqual(["skills", "model"]);
    await graph.updateState(config, { loadedSkills: ["demo"] }, "model");
    expect((await graph.getState(config)).values.loadedSkills).toEqual(["demo"]);
    expect(await all(graph.getStateHistory(config, { limit: 3 }))).toHaveLength(3);
  });

  test("useStream chats and answers an interrupt", async ({ onTestFinished }) => {
    const [statuses, to] = [[], randomUUID()];
    async function record(...args) {
      const response = await fetch(...args);
      statuses.push(response.status);
      return response;
    }
    const client = connect(0, { callerOptions: { fetch: record } });
    let stream;
    const onRender = (latest) => {
      stream = latest;
    };
    const page = create(createElement(Chat, { client, onRender }));
    onTestFinished(() => page.unmount());
    await soon(() => expect(stream).toBeDefined());
    await stream.submit(input(`/demo pay ${to}`).input);
    await soon(() => expect(stream.interrupt.value.actionRequests).toMatchObject([{ name: "pay" }]));
    await stream.submit(null, { command: { resume: { decisions: [{ type: "approve" }] } } });
    await soon(() => expect(texts(stream).at(-1)).toBe(`got paid ${to}`));
    expect(stream.error).toBeUndefined();
    expect(statuses.filter((status) => status >= 500)).toEqual([]);
    // It takes only a 404 to mean that a server has no stream of a whole thread.
    await expect(all(one.threads.joinStream(await newThread()))).rejects.toMatchObject({ status: 404 });
  });

  test("a thread is its owner's, whatever its metadata says", async () => {
    const { thread_id: thread } = await one.threads.create({ metadata: { owner: "bob" } });
    await one.threads.update(thread, { metadata: { owner: "bob" } });
    await say(thread, "mine", { metadata: { owner: "bob" } });
    await expect(connect(1, { apiKey: null }).threads.get(thread)).rejects.toMatchObject({ status: 401 });
    const bob = connect(1, { apiKey: "bob-key" });
    expect(await bob.threads.search()).toEqual([]);
    await expect(bob.threads.getState(thread)).rejects.toMatchObject({ status: 404 });
    await expect(bob.runs.create(thread, "agent", input("hi"))).rejects.toMatchObject({ status: 404 });
  });
}
