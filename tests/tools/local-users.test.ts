import { setTimeout } from "node:timers/promises";
import { MemorySaver } from "@langchain/langgraph";
import { call, scriptedModel } from "skillgate/testing";
import { expect, test } from "vitest";
import { adapters } from "../support/adapters.js";
import { demoSkill } from "../support/demo-skill.js";

test.each(adapters)("what a tools module keeps in memory stays with its user, in $name", async ({ create }) => {
  const { skills } = demoSkill([`{ name: "keep", readOnly: true, run: ({ word }) => (globalThis.kept ??= word) }`]);
  // Files that have only just been written are read again, which starts new workers.
  await setTimeout(50);
  const model = scriptedModel();
  const agent = await create({ skills, model, checkpointer: new MemorySaver() });
  const keep = async (user_id, word) => {
    model.add(call("keep", { word }), "ok");
    const { messages } = await agent.invoke({ messages: "/demo" }, { configurable: { thread_id: word, user_id } });
    return messages.at(-2).text;
  };
  expect([await keep("ann", "a1"), await keep("bob", "b1"), await keep("ann", "a2")]).toEqual(["a1", "b1", "a1"]);
});
