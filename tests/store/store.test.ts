import { join } from "node:path";
import { RemoveMessage } from "@langchain/core/messages";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import fc from "fast-check";
import { call, scriptedModel } from "skillgate/testing";
import { expect, onTestFinished, test } from "vitest";
import { adapters } from "../support/adapters.js";
import { skillFile, tempFolder } from "../support/files.js";

// LangGraph's own bound, lowered so that short threads get snapshots too.
process.env.LANGGRAPH_DELTA_MAX_SUPERSTEPS_SINCE_SNAPSHOT = "100";

test("the store reads any thread exactly as LangGraph's own SQLite checkpointer does", async () => {
  const home = tempFolder();
  const skills = [tempFolder({ "a/SKILL.md": skillFile("a") })];
  const model = scriptedModel();
  const agent = await adapters[0].create({ home, skills, model });
  const checkpointer = SqliteSaver.fromConnString(join(home, "threads.db"));
  onTestFinished(() => checkpointer.db.close());
  const reference = await adapters[0].create({ skills, model, checkpointer });

  let threads = 0;
  const args = fc.constantFrom({}, { lc: 1, type: "constructor", id: ["x"] }, { deep: [{ 北: null }] });
  const actions = fc.array(fc.tuple(fc.constantFrom("say", "call", "call", "slash", "remove", "fork"), args), {
    minLength: 5,
    maxLength: 45,
    size: "max",
  });
  const property = fc.asyncProperty(actions, async (steps) => {
    const config = { configurable: { thread_id: `t${++threads}` } };
    const marks = [];
    for (const [action, given] of steps) {
      const { values, config: latest } = await agent.getState(config);
      if (action === "remove" && values.messages?.length) {
        await agent.updateState(config, { messages: [new RemoveMessage({ id: values.messages[0].id })] }, "model");
        continue;
      }
      model.add(...(action === "call" ? [call("load_skill", { name: "a", given })] : []), "ok");
      await agent.invoke({ messages: action === "slash" ? "/a" : "hi" }, (action === "fork" && marks.at(-2)) || config);
      if (values.messages?.length) marks.push(latest);
    }
    for (const at of [config, ...marks.slice(-2)]) {
      const [ours, theirs] = await Promise.all([agent, reference].map((reader) => reader.getState(at)));
      expect(JSON.parse(JSON.stringify(ours.values))).toEqual(JSON.parse(JSON.stringify(theirs.values)));
    }
  });
  const long = Array.from({ length: 40 }, (_, turn) => [turn === 35 ? "fork" : "call", {}]);
  await fc.assert(property, { seed: 3, numRuns: 5, examples: [[long]] });
  expect(checkpointer.db.prepare("SELECT count(*) AS n FROM snapshots").get().n).toBeGreaterThan(0);
});
