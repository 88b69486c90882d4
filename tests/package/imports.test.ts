import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { repository, tempFolder } from "../support/files.js";

const hook = new URL("../support/note-imports.mjs", import.meta.url);
const ownExtras = /\/dist\/(cli|server|http|adapters\/mcp|authoring\/install|models\/embedded|models\/embeddings)\//;
const theirPackages =
  /\/node_modules\/(commander|hono|@hono|pg|pg-boss|node-llama-cpp|@modelcontextprotocol|@langchain\/langgraph-api)\//;

/** Imports an entry of the built package in a new process. Gives its exports, and every module that it loaded. */
function importAlone(entry) {
  const file = join(tempFolder(), "imports.txt");
  const program = `(await import("node:module")).register(${JSON.stringify(hook)});
    console.log(JSON.stringify(Object.keys(await import("${entry}"))));`;
  const options = { cwd: repository, env: { ...process.env, SKILLGATE_TEST_IMPORTS: file } };
  const exports = JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", program], options));
  return { exports, modules: readFileSync(file, "utf8").split("\n") };
}

test.each([
  ["skillgate", ["SkillState", "SkillgateError", "createSkillAgent", "openCatalog"]],
  ["skillgate/langchain", ["skillsMiddleware"]],
  ["skillgate/testing", ["call", "scenario", "scriptedModel", "testEvals"]],
])("%s exports little, and loads no command, server, installer or local model", (entry, expected) => {
  const { exports, modules } = importAlone(entry);
  expect(exports).toEqual(expected);
  expect(modules).toContainEqual(expect.stringContaining("/dist/tools/pipeline/call-tool.js"));
  const own = modules.filter((url) => !url.includes("/node_modules/"));
  expect(own.filter((url) => ownExtras.test(url))).toEqual([]);
  expect(modules.filter((url) => theirPackages.test(url))).toEqual([]);
});
