import { readFileSync } from "node:fs";
import { MemorySaver } from "@langchain/langgraph";
import { call, scriptedModel } from "skillgate/testing";
import { expect, test } from "vitest";
import { runTurn } from "../../src/adapters/graph/turn.js";
import { adapters } from "../support/adapters.js";
import { skillFile, tempFolder } from "../support/files.js";

const [graph] = adapters;

test.each([
  { place: "the thread's folder", isUsersFolder: false, questions: 0 },
  { place: "the user's folder", isUsersFolder: true, questions: 1 },
])("a skill of plain advice makes a page in $place, and one reply can write and check it", async (job) => {
  const skills = [
    tempFolder({
      "design/SKILL.md": skillFile("design", "Choose bold type. Check your work."),
      "design/LICENSE.txt": "MIT",
    }),
  ];
  const model = scriptedModel([
    call("load_skill", { name: "design" }),
    {
      calls: [
        call("write_file", { path: "index.html", content: "<h1>Rye</h1>" }),
        call("read_file", { path: "index.html" }),
        call("edit_file", { path: "index.html", old_text: "Rye", new_text: "Spelt" }),
        call("search_files", { text: "Spelt" }),
      ].flatMap(({ calls }) => calls),
    },
    "Done.",
  ]);
  const dir = job.isUsersFolder ? tempFolder() : undefined;
  const agent = await graph.create({ dir, skills, model, checkpointer: new MemorySaver() });
  let questions = 0;
  const decide = async ({ actionRequests }) => {
    questions++;
    return actionRequests.map(() => ({ type: "approve", remember: "thread" }));
  };
  const { files } = await runTurn(agent, { thread: "page", prompt: "Design a page for my bakery.", decide });

  const results = model.calls.at(-1).messages.flatMap(({ type, text }) => (type === "tool" ? [text] : []));
  expect([results[2], results[4]]).toEqual(["<h1>Rye</h1>", "index.html:1: <h1>Spelt</h1>"]);
  expect(files.map((file) => readFileSync(file, "utf8"))).toEqual(["<h1>Spelt</h1>"]);
  expect(questions).toBe(job.questions);
});
