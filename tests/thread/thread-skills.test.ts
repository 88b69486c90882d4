import { expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../src/config/config.js";
import { createRuntime } from "../../src/runtime.js";
import { readState } from "../../src/thread/state.js";
import { ThreadSkills } from "../../src/thread/thread-skills.js";
import { demoSkill, payTool } from "../support/demo-skill.js";

function open(skills, state) {
  const runtime = createRuntime(loadConfig({ skills }));
  onTestFinished(() => runtime.close());
  return new ThreadSkills(runtime, { id: "t", state });
}

test("with no graph, a load unlocks a tool, and an approval survives a restart", async () => {
  const { skills, runs } = demoSkill([payTool]);
  const pay = { id: "1", name: "pay", args: { to: "Ann" } };
  let thread = open(skills);
  expect((await thread.call(pay)).result.text).toContain('Load the skill "demo"');

  thread = thread.with((await thread.prepare("/demo")).update);
  thread.announceCalls([pay.id]);
  const { pending } = await thread.call(pay);
  const stored = JSON.parse(JSON.stringify(thread.with({ waiting: { [pay.id]: pending } }).state));

  thread = open(skills, stored);
  expect([thread.openQuestions, runs()]).toMatchObject([[{ name: "pay", kind: "approval" }], []]);
  thread = thread.with(thread.resume([{ type: "approve" }]));
  expect((await thread.call(pay)).result.ok).toBe(true);
  expect((await thread.call(pay)).result.text).toContain("outcome unknown");
  expect(runs()).toHaveLength(1);
});

test("each kind of key in a paused call of format 1 is read", () => {
  const [book, pay] = ["c/1/book#0123456789ab", "c/1/book#0123456789ab/pay#ba9876543210-2"];
  const step = { name: "book", ok: false, text: "down" };
  const { waiting } = readState({
    waiting: {
      "c/1": {
        questions: [{ key: `${pay}?0abcdef12`, name: "pay", kind: "input" }],
        decisions: { "c/1": { type: "approve" }, [`${pay}!unconfined`]: { type: "reject" } },
        subjects: { "c/1": "5ub" },
        isQueued: true,
        steps: { [book]: step, [`${book}!`]: step },
      },
    },
  });
  const inner = { callId: pay, name: "pay", callers: ["c/1", book] };
  expect(waiting["c/1"]).toEqual({
    version: 2,
    isQueued: true,
    questions: [{ ...inner, kind: "input", subject: "0abcdef12" }],
    answers: [
      { callId: "c/1", name: "", callers: [], kind: "approval", subject: "5ub", decision: { type: "approve" } },
      { ...inner, kind: "unconfined", decision: { type: "reject" } },
    ],
    steps: [{ ...step, callId: book, callers: ["c/1"] }],
    failures: [{ ...step, callId: book, callers: ["c/1"] }],
  });
});
