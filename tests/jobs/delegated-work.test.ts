import { Command, MemorySaver } from "@langchain/langgraph";
import { call, scriptedModel } from "skillgate/testing";
import { expect, test } from "vitest";
import { TurnProgress } from "../../src/cli/terminal/turn-progress.js";
import { timelineRows } from "../../src/telemetry/stats/traces.js";
import { sandboxStatus } from "../../src/workspace/sandbox/sandbox.js";
import { adapters } from "../support/adapters.js";
import { skillFile, tempFolder } from "../support/files.js";
import { lacks } from "../support/programs.js";

const [graph] = adapters;
const noSandbox = lacks("A sandbox", (await sandboxStatus()).ok);
const skills = [
  tempFolder({
    "compare/SKILL.md": `${skillFile("compare")}\nSpawn two subagents at once, and note their total_tokens.`,
    "compare/agents/grader.md": "Be strict.",
    "cycle/SKILL.md": `${skillFile("cycle")}\nPlan $ARGUMENTS with the Task tool, then use AskUserQuestion.`,
    "agenda/SKILL.md": `${skillFile("agenda")}\nRead ../account/SKILL.md first.\n\n\`\`\`bash\necho today\n\`\`\``,
    "account/SKILL.md": `${skillFile("account")}\nSign in first.`,
  }),
];
const thread = (id) => ({ configurable: { thread_id: id, user_id: "ann" } });
const resultsOf = ({ messages }) => messages.flatMap(({ type, text }) => (type === "tool" ? [text] : []));

test("parallel sub-agents with no skill save their outputs, report their usage, and are shown apart", async () => {
  const runs = { calls: ["with", "without"].map((task) => ({ name: "delegate", args: { task } })) };
  const work = ({ messages }) => {
    const { type, text } = messages.at(-1);
    return type === "tool" ? text : call("write_file", { path: `${text}.txt`, content: text });
  };
  const model = scriptedModel([runs, work, work, work, work, "Done"]);
  const agent = await graph.create({ skills, model, checkpointer: new MemorySaver() });
  const events = [];
  for await (const event of await agent.stream({ messages: "/compare" }, { ...thread("t"), streamMode: "custom" }))
    events.push(event);

  expect(resultsOf(model.calls.at(-1))).toEqual([
    expect.stringMatching(/^Wrote with\.txt.*total_tokens: \d+, duration_ms: \d+$/s),
    expect.stringMatching(/^Wrote without\.txt/),
  ]);
  const lines = [];
  events.forEach(new TurnProgress(({ text }) => lines.push(text)).onEvent);
  expect(lines).toEqual(
    expect.arrayContaining(["* delegate #2 without", "  #1 * write_file with.txt", "  #2 * write_file without.txt"]),
  );
  expect(timelineRows(events).map(({ what }) => what)).toEqual(
    expect.arrayContaining(["delegate #1", "delegate #2", "↳ #1 write_file", "↳ #2 write_file"]),
  );
});

test.skipIf(noSandbox)(
  "a sub-agent uses the files and home of its parent's skill, without its instructions",
  async () => {
    const chat = await graph.start({ skills });
    const path = "skills/compare/agents/grader.md";
    const reads = [call("read_file", { path }), call("run_command", { command: `cat ${path} ~/note` })];
    const { modelCalls } = await chat.say(
      "/compare",
      call("run_command", { command: "echo Saved > ~/note" }),
      call("delegate", { task: "Grade" }),
      ...reads,
      "Passed",
      "Done",
    );
    expect(resultsOf(modelCalls.at(-2))).toEqual(["Be strict.", "Be strict.Saved"]);
    expect(modelCalls.at(-2).text).not.toContain("Spawn two");
  },
);

test("what the person always allows for a command holds for its sub-agents, up to its question", async () => {
  const write = (path) => call("write_file", { path, content: "x" });
  const model = scriptedModel([
    write("state.json"),
    call("delegate", { task: "Plan", skills: ["general-purpose"] }),
    write("plan.md"),
    "Planned",
    call("ask_user", { question: "Go on?" }),
  ]);
  const agent = await graph.create({ dir: tempFolder(), skills, model, checkpointer: new MemorySaver() });
  await agent.invoke({ messages: "/cycle a clamp" }, thread("t"));
  const always = new Command({ resume: { decisions: [{ type: "approve", remember: "skill" }] } });
  const { __interrupt__ } = await agent.invoke(always, thread("t"));
  expect(model.calls[0].text).toContain("Plan a clamp with");
  expect(__interrupt__[0].value.actionRequests).toMatchObject([{ name: "ask_user" }]);
});

test.skipIf(noSandbox)("a skill reads its sibling's instructions, and then runs its program", async () => {
  const chat = await graph.start({ skills });
  const steps = [call("read_file", { path: "../account/SKILL.md" }), call("run_command", { command: "echo today" })];
  const { toolCalls } = await chat.say("/agenda", ...steps, "Done");
  expect(toolCalls.map(({ result }) => result)).toEqual([expect.stringContaining("Sign in first"), "today"]);
});
