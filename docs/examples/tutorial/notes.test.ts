import { fileURLToPath } from "node:url";
import { call, scenario } from "skillgate/testing";
import { expect, onTestFinished, test } from "vitest";

const skills = [fileURLToPath(new URL("skills", import.meta.url))];

test("loading notes unlocks its server, and an edit waits for a person", { timeout: 120_000 }, async () => {
  const chat = await scenario({ skills });
  onTestFinished(() => chat.close());

  const read = await chat.say(
    "Where is the weekly meeting?",
    { ...call("load_skill", { name: "notes" }), expectTools: ["load_skill"] },
    call("read_text_file", { path: "team.md" }),
    "In room 304.",
  );
  expect(read.toolCalls[1]?.result).toContain("room 304");

  const edits = [{ oldText: "304", newText: "512" }];
  const edit = await chat.say("It has moved to room 512.", call("edit_file", { path: "team.md", edits }));
  expect(edit.waiting?.actionRequests).toMatchObject([{ name: "edit_file" }]);

  const rejected = await chat.decide([{ type: "reject" }], "I left the note as it was.");
  expect(rejected.toolCalls).toMatchObject([{ name: "edit_file", ok: false }]);
});
