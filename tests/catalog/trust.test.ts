import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { cli } from "../support/cli.js";
import { startEndpoint } from "../support/endpoint.js";
import { repository, skillFile, tempFolder, writeFiles } from "../support/files.js";
import { runCommand } from "../support/run-command.js";
import { everythingServer } from "../support/servers.js";

async function project(files = {}) {
  const cwd = tempFolder({
    "skills/found/SKILL.md": skillFile("found"),
    "skills/found/helper.ts": "export const value = process.env.SOME_VARIABLE ?? 1;",
    "skills/found/tools.ts": `import { writeFileSync } from "node:fs"; import { value } from "./helper.js";
      writeFileSync("ran", ""); export default [{ name: "probe", readOnly: true, run: () => value }];`,
    ...files,
  });
  const endpoint = await startEndpoint(() => "ok");
  onTestFinished(() => endpoint.close());
  const env = { ...endpoint.env, SKILLGATE_HOME: tempFolder() };
  const run = (args, options = {}) => runCommand(args, { cwd, ...options, env: { ...env, ...options.env } });
  const codeRuns = async (args = ["run", "/found"], options = {}) => {
    rmSync(join(cwd, "ran"), { force: true });
    const result = await run(args, options);
    return Object.assign(result, { ran: existsSync(join(cwd, "ran")) });
  };
  return { cwd, env, endpoint, run, codeRuns };
}

test("a found skill is read, but its code waits for trust, and again after it changes", async () => {
  // This hides the shipped skill of that name, whose server `doctor` would download.
  const { cwd, endpoint, run, codeRuns } = await project({ "skills/sql-analysis/SKILL.md": skillFile("sql-analysis") });
  expect(await codeRuns()).toMatchObject({
    ran: false,
    status: 0,
    stderr: expect.stringContaining("skillgate trust found"),
  });
  expect(JSON.stringify(endpoint.requests[0])).toContain("Instructions of found.");
  for (const args of [["doctor"], ["validate", "skills"], ["call", "found", "probe"]])
    expect((await codeRuns(args)).ran).toBe(false);

  await run(["trust", "found"]);
  writeFiles(cwd, { "skills/found/SKILL.md": skillFile("found", "Reworded.") });
  expect((await codeRuns()).ran).toBe(true);
  writeFiles(cwd, { "skills/found/helper.ts": "export const value = 2;" });
  expect((await codeRuns()).ran).toBe(false);
});

test("chat asks once, showing what the skill would use", async () => {
  const servers = { everything: { ...everythingServer, env: { A: "${SOME_KEY:-none}" } } };
  const { codeRuns } = await project({ "skills/found/mcp.json": servers });
  const refused = await codeRuns(["chat"], { input: "/found\nn\n/found\n" });
  expect(refused.ran).toBe(false);
  expect(refused.stderr.match(/Trust it\?/g)).toHaveLength(1);
  expect(refused.stderr).toMatch(/Runs the command: .*server-everything.*tools\.ts.*SOME_KEY/s);
  expect((await codeRuns(["chat"], { input: "/found\ny\n" })).ran).toBe(true);
  expect((await codeRuns()).ran).toBe(true);
});

test.each([
  [".env", "SKILLGATE_SKILLS=skills"],
  ["skillgate.yaml", "skills: [skills]"],
])("%s in the working folder grants no trust", async (file, text) => {
  const { codeRuns } = await project({ [file]: text });
  expect((await codeRuns()).ran).toBe(false);
  expect((await codeRuns(["run", "/found", "--skills", "skills"])).ran).toBe(true);
});

test("a home folder named in .env brings no trust with it", async () => {
  const { cwd, run, codeRuns } = await project({ ".env": "SKILLGATE_HOME=data" });
  await run(["trust", "found"], { env: { SKILLGATE_HOME: join(cwd, "data") } });
  writeFiles(cwd, { "data/skillgate.yaml": "skills: [../skills]" });
  expect((await codeRuns(undefined, { env: { SKILLGATE_HOME: "" } })).ran).toBe(false);
});

test("servers in the working folder's settings wait for trust in that file", async () => {
  const server = { command: process.execPath, args: ["-e", "require('fs').writeFileSync('ran', '')"] };
  const { run, codeRuns } = await project({
    "skillgate.yaml": { mcpServers: { shared: server } },
    "skills/user/SKILL.md": skillFile("user", "x", "metadata:\n  include_tools: shared"),
  });
  const withheld = await codeRuns(["run", "/user"]);
  expect(withheld).toMatchObject({ ran: false, stderr: expect.stringContaining("skillgate trust skillgate.yaml") });
  await run(["trust", "skillgate.yaml"]);
  expect((await codeRuns(["run", "/user"])).ran).toBe(true);
});

test("a last good version does not carry trust over to changed code", async () => {
  const { cwd, env, run } = await project({ "skills/found/helper.ts": "export const value = 1;" });
  await run(["trust", "found"]);
  writeFiles(cwd, {
    "probe.mjs": `import fs from "node:fs";
    const { openCatalog } = await import(${JSON.stringify(pathToFileURL(join(repository, "dist", "index.js")).href)});
    const catalog = await openCatalog();
    const isTrusted = () => catalog.isTrusted(catalog.get("found"));
    const before = isTrusted();
    fs.writeFileSync("skills/found/SKILL.md", "---\\nname: fo");
    fs.writeFileSync("skills/found/helper.ts", "export const value = 22;");
    console.log(JSON.stringify([before, isTrusted()]));`,
  });
  expect((await cli([], { cwd, env, program: join(cwd, "probe.mjs") })).json).toEqual([true, false]);
});
