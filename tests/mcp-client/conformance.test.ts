import { execFile } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { repository } from "../support/files.js";

const support = (name) => pathToFileURL(join(repository, "tests", "support", name)).href;
const suite = join(repository, "node_modules", "@modelcontextprotocol", "conformance", "dist", "index.js");
const applicable = ["initialize", "tools_call", "elicitation-sep1034-client-defaults", "sse-retry"];

async function conformance(...args) {
  const preload = ["loopback-only.mjs", "conformance-preload.mjs"].flatMap((name) => ["--import", support(name)]);
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [...preload, suite, ...args], {
    cwd: process.env.TEST_ROOT,
  });
  return stdout + stderr;
}

// The suite fails a late reconnection, which a busy machine can cause.
test.each(applicable)("client scenario %s", { retry: 1 }, async (scenario) => {
  const command = `"${process.execPath}" "${join(repository, "tests", "support", "conformance-client.mjs")}"`;
  const report = await conformance("client", "--command", command, "--scenario", scenario, "--timeout", "50000");
  expect(report).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed/);
  expect(report).not.toMatch(/exited with code [1-9]/i);
});

test("every other client scenario is about OAuth", async () => {
  const listed = [...(await conformance("list", "--client")).matchAll(/^ +- (\S+)/gm)].map(([, name]) => name);
  expect(listed.filter((name) => !name.startsWith("auth/"))).toEqual(applicable);
});
