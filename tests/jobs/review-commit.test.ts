import { execFileSync } from "node:child_process";
import { readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { MemorySaver } from "@langchain/langgraph";
import { call, scriptedModel } from "skillgate/testing";
import { expect, test } from "vitest";
import { runTurn } from "../../src/adapters/graph/turn.js";
import { sandboxStatus } from "../../src/workspace/sandbox/sandbox.js";
import { adapters } from "../support/adapters.js";
import { skillFile, tempFolder, writeFiles } from "../support/files.js";

const [graph] = adapters;
const hasSandbox = (await sandboxStatus()).ok || process.env.CI === "true";
const skills = [tempFolder({ "review/SKILL.md": skillFile("review", "Read the diff, then the code around it.") })];
const git = (folder, ...args) =>
  execFileSync("git", ["-C", folder, "-c", "user.name=Ada", "-c", "user.email=ada@example.com", ...args]);

function freshClone() {
  const origin = tempFolder({ ".env.example": "PORT=1\n", "test/test.key": "-----BEGIN PRIVATE KEY-----\n" });
  git(origin, "init", "-q");
  git(origin, "add", "-A");
  git(origin, "commit", "-qm", "Start");
  git(writeFiles(origin, { "src/cart.js": "const discount = 10;\n" }), "add", "-A");
  git(origin, "commit", "-qm", "Add a discount");
  const clone = tempFolder();
  git(clone, "clone", "-q", origin, ".");
  // A clone gives the key and the index the same second. This makes that second one that has passed.
  utimesSync(join(clone, "test/test.key"), 1e9, 1e9);
  git(clone, "status");
  utimesSync(join(clone, ".git/index"), 1e9, 1e9);
  return clone;
}

test.runIf(hasSandbox)("the last commit of a fresh clone is reviewed with one question, and no litter", async () => {
  const dir = freshClone();
  const model = scriptedModel([
    call("load_skill", { name: "review" }),
    call("run_command", { command: "git status --short && git diff --name-status HEAD~1" }),
    call("read_file", { path: ".env.example" }),
    call("run_command", { command: "git blame -s src/cart.js" }),
    "The discount has no test.",
  ]);
  const agent = await graph.create({ dir, skills, model, checkpointer: new MemorySaver() });
  let questions = 0;
  const decide = async () => {
    questions++;
    return [{ type: "approve", remember: "thread" }];
  };
  await runTurn(agent, { thread: "review", prompt: "Review the last commit.", decide });

  const results = model.calls.at(-1).messages.flatMap(({ type, text }) => (type === "tool" ? [text] : []));
  expect(results.slice(1)).toEqual(["A\tsrc/cart.js", "PORT=1\n", expect.stringContaining("const discount")]);
  expect(questions).toBe(1);
  expect(readdirSync(dir).sort()).toEqual([".env.example", ".git", "src", "test"]);
});

test("in a subfolder, the model is told at once which folder git needs", async () => {
  const top = freshClone();
  const model = scriptedModel(["Start again in the top folder."]);
  const agent = await graph.create({ dir: join(top, "src"), skills, model, checkpointer: new MemorySaver() });
  await runTurn(agent, { thread: "subfolder", prompt: "Review the last commit." });
  expect(model.calls[0].text).toContain(`--dir "${top}"`);
});
