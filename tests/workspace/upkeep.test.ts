import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { MemorySaver } from "@langchain/langgraph";
import { call, scriptedModel } from "skillgate/testing";
import { describe, expect, test } from "vitest";
import { sandboxStatus } from "../../src/workspace/sandbox/sandbox.js";
import { adapters } from "../support/adapters.js";
import { demoSkill } from "../support/demo-skill.js";
import { skillFile, tempFolder } from "../support/files.js";
import { runCommand } from "../support/run-command.js";

const [graph] = adapters;
const hasSandbox = (await sandboxStatus()).ok || process.env.CI === "true";
const shell = { skills: [tempFolder({ "sh/SKILL.md": skillFile("sh", undefined, "allowed-tools: Bash Write") })] };
const run = (command) => call("run_command", { command });
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true }).filter((file) => statSync(join(folder, file)).isFile());
const holders = (home, text) => filesIn(home).filter((file) => readFileSync(join(home, file)).includes(text));

describe.runIf(hasSandbox)("after a command", () => {
  test.each(["touch results", "ln -s /tmp results", "mkdir -m 555 results"])(
    "%s, a long result is saved",
    async (command) => {
      const readRest = ({ text }) => call("read_file", { path: /path "(.+?)"/.exec(text)[1] });
      const { toolCalls } = await (await graph.start(shell)).say("/sh", run(command), run("seq 10000"), readRest, "ok");
      expect(toolCalls.map(({ ok }) => ok)).toEqual([true, true, true]);
    },
  );

  test("that closes the folders, files can be read and a command can run", async () => {
    const close = run("mkdir a && echo hi > a/b && chmod 644 a .");
    const turn = await (await graph.start(shell)).say(
      "/sh",
      close,
      run("cat a/b"),
      call("read_file", { path: "a/b" }),
      "ok",
    );
    expect(turn.toolCalls.slice(1)).toMatchObject([{ result: "hi" }, { result: "hi\n" }]);
  });

  test.runIf(process.platform === "linux")("a GBK file name is turned into UTF-8", async () => {
    const write = run(String.raw`echo hi > "$(printf '\261\250\270\346.txt')"`);
    const turn = await (await graph.start(shell)).say("/sh", write, call("read_file", { path: "报告.txt" }), "ok");
    expect(turn.toolCalls).toMatchObject([
      { result: expect.stringContaining("Renamed to UTF-8: 报告.txt") },
      { result: "hi\n" },
    ]);
  });
});

test.each([
  ["threads delete", (_agent, home) => runCommand(["threads", "delete", "gone"], { env: { SKILLGATE_HOME: home } })],
  ["the checkpointer's deleteThread", (agent) => agent.checkpointer.deleteThread("gone")],
  ["the agent's, with a host's checkpointer", (agent) => agent.deleteThread("gone"), new MemorySaver()],
])("%s leaves no byte of the thread's text, and spares other threads", async (_name, remove, checkpointer) => {
  const home = tempFolder();
  const write = (content) => call("write_file", { path: "note.txt", content });
  const options = { ...shell, home, checkpointer };
  const first = await graph.create({ ...options, model: scriptedModel([write("walrus"), "ok", write("otter"), "ok"]) });
  await first.invoke({ messages: "/sh walrus" }, { configurable: { thread_id: "gone" } });
  await first.invoke({ messages: "/sh otter" }, { configurable: { thread_id: "kept" } });
  await first.close();
  expect(holders(home, "walrus").length).toBeGreaterThan(1);

  const agent = await graph.create({ ...options, model: scriptedModel() });
  await remove(agent, home);
  expect(holders(home, "walrus")).toEqual([]);
  expect(holders(home, "otter").length).toBeGreaterThan(1);
  expect((await agent.getState({ configurable: { thread_id: "gone" } })).values).toEqual({});
  const env = { SKILLGATE_HOME: home };
  expect((await runCommand(["stats", "--json"], { env })).json.skills).toMatchObject([{ name: "sh", loads: 2 }]);
  expect(await runCommand(["trace", "gone"], { env })).toMatchObject({ status: 0 });
  expect(await runCommand(["threads", "delete", "gone"], { env })).toMatchObject({ status: 1 });
});

test("call keeps only the files that it made", async () => {
  const { folder } = demoSkill([
    `{ name: "look", readOnly: true, run: () => "seen" }`,
    `{ name: "copy", run: async (_args, { writeFile }) => (await writeFile("out.txt", "made"), "done") }`,
  ]);
  const [home, input] = [tempFolder(), join(tempFolder({ "in.txt": "private" }), "in.txt")];
  const callTool = (name) =>
    runCommand(["call", "demo", name, "--file", input, "--skills", folder], { env: { SKILLGATE_HOME: home } });
  await callTool("look");
  await callTool("missing");
  expect(readdirSync(join(home, "workspaces"))).toEqual([]);
  await callTool("copy");
  expect(filesIn(join(home, "workspaces"))).toEqual([expect.stringMatching(/out\.txt$/)]);
  expect(existsSync(input)).toBe(true);
});
