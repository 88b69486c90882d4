import { RunnablePassthrough } from "@langchain/core/runnables";
import { MemorySaver } from "@langchain/langgraph";
import { scriptedModel } from "skillgate/testing";
import { expect, test } from "vitest";
import { adapters } from "../support/adapters.js";
import { tempFolder } from "../support/files.js";

const [graph] = adapters;
const drain = async (stream) => {
  for await (const _chunk of await stream);
};

test.each([
  ["invoke", (agent, ...args) => agent.invoke(...args)],
  ["stream", (agent, ...args) => drain(agent.stream(...args))],
  ["streamEvents", (agent, input, config) => drain(agent.streamEvents(input, { ...config, version: "v2" }))],
  ["pipe", (agent, ...args) => drain(new RunnablePassthrough().pipe(agent).stream(...args))],
  ["withRetry", (agent, ...args) => drain(agent.withRetry().stream(...args))],
])("every way to run the graph takes the thread's lock: %s", async (_name, run) => {
  const model = scriptedModel(["one", "two"]);
  const agent = await graph.create({ skills: [tempFolder()], model, checkpointer: new MemorySaver() });
  const config = { configurable: { thread_id: "t" } };
  await Promise.all(["a", "b"].map((messages) => run(agent, { messages }, config)));
  const { values } = await agent.getState(config);
  expect(values.messages.map(({ type }) => type)).toEqual(["human", "ai", "human", "ai"]);
});
